"""Logs of libtorch programs and Android apps, laid out as their runtimes print them."""

import pytest
from known_messages import NOT_LINKED, could_not_run

from reprogen import InputError, explain
from reprogen.hints import ensure_not_cpp

EMPTY = could_not_run("aten::empty_strided")
SHORT = "Could not run 'aten::empty_strided' with arguments from the 'CUDA' backend."
TABLE = """

CPU: registered at RegisterCPU_2.cpp:2484 [kernel]
ADInplaceOrView: fallthrough registered at VariableFallbackKernel.cpp:104 [backend fallback]
"""


def on_linux(message, caller="at::native::to(at::Tensor const&)"):
    return f"""terminate called after throwing an instance of 'c10::Error'
  what():  {message}
Exception raised from reportError at /pytorch/OperatorEntry.cpp:640 (most recent call first):
frame #0: <unknown function> + 0x1090676 (0x7f2704e90676 in /opt/libtorch/lib/libtorch_cpu.so)
frame #1: {caller} + 0xc1 (0x7f2709fb1301 in /opt/libtorch/lib/libtorch_cpu.so)

Aborted (core dumped)
"""


def on_windows(message, caller="at::native::to"):
    """MSVC's runtime prints nothing, so this is what a `catch` writes."""
    return f"""{message}
Exception raised from reportError at ..\\aten\\OperatorEntry.cpp:431 (most recent call first):
00007FFA1000A29200007FFA1000A230 c10.dll!c10::Error::Error [<unknown file> @ <unknown line number>]
00007FFA2000C71000007FFA2000AA00 torch_cpu.dll!{caller} [<unknown file> @ <unknown line number>]
"""


def on_macos(message):
    return f"""libc++abi: terminating due to uncaught exception of type c10::Error: {message}
Exception raised from getDeviceGuardImpl at DeviceGuardImplInterface.h:318 (most recent call first):
frame #0: c10::Error::Error(c10::SourceLocation) + 52 (0x1048f2a10 in libc10.dylib)
"""


CRASH = f"""FATAL EXCEPTION: main
Process: com.example.app, PID: 4120
java.lang.RuntimeException: Unable to start activity ComponentInfo{{com.example.app/.MainActivity}}
\tat android.app.ActivityThread.performLaunchActivity(ActivityThread.java:3449)
Caused by: com.facebook.jni.CppException: {EMPTY}{TABLE}
Exception raised from reportError at ../aten/OperatorEntry.cpp:431 (most recent call first):
(no backtrace available)
\tat org.pytorch.LiteNativePeer.initHybrid(Native Method)
\tat org.pytorch.LiteModuleLoader.load(LiteModuleLoader.java:28)
\tat com.example.app.MainActivity.onCreate(MainActivity.java:41)
\tat android.app.Activity.performCreate(Activity.java:8000)
\t... 11 more"""
LOGCAT = (
    "",
    "E/AndroidRuntime( 4120): ",
    "03-14 09:26:53.589  4120  4120 E AndroidRuntime: ",
    "2024-03-14 09:26:53.589 4120-4120/com.example.app E/AndroidRuntime: ",
    "2024-03-14 09:26:53.589  4120-4120  AndroidRuntime          com.example.app        E  ",
)


def codes(log):
    return " ".join(hint.code for hint in explain(log).hints)


@pytest.mark.parametrize(
    ("expected", "log"),
    [
        ("link-linux", on_linux(NOT_LINKED)),
        ("link-linux", on_linux(EMPTY + TABLE)),
        ("saved-on-gpu link-linux", on_linux(EMPTY + TABLE, "torch::jit::load(std::string const&)")),
        ("tensor-not-moved", on_linux(could_not_run("aten::thnn_conv2d_forward") + TABLE)),
        ("no-kernel link-linux", on_linux(could_not_run("aten::histogramdd") + TABLE)),
        ("link-msvc", on_windows(NOT_LINKED)),
        ("link-msvc", on_windows(EMPTY + TABLE)),
        ("saved-on-gpu link-msvc", on_windows(EMPTY + TABLE, "torch::jit::load")),
        ("no-cuda-on-mac", on_macos(NOT_LINKED)),
        ("linear-size", on_linux("mat1 and mat2 shapes cannot be multiplied (2x3 and 4x5)")),
    ],
    ids=lambda value: value[:24],
)
def test_libtorch(expected, log):
    assert codes(log) == expected
    assert not any(
        noise in explain(log).traceback for noise in ("registered at", "frame #", ".dll!", "raised")
    )


def test_each_linker_gets_its_own_flag():
    assert "-Wl,--no-as-needed" in explain(on_linux(NOT_LINKED)).hints[0].fix
    assert "-INCLUDE:?warp_size@cuda@at@@YAHXZ" in explain(on_windows(NOT_LINKED)).hints[0].fix


def test_code_pasted_beside_a_bare_message_shows_the_loader():
    assert codes(f'auto model = torch::jit::load("m.pt");\n\n{EMPTY}').startswith("saved-on-gpu link-")


@pytest.mark.parametrize("log", [on_linux("step must be nonzero"), on_windows("step must be nonzero")])
def test_an_unknown_error_is_still_cut_out_of_its_frames(log):
    explanation = explain(log)
    assert (explanation.message, explanation.hints) == ("step must be nonzero", ())


@pytest.mark.parametrize("prefix", LOGCAT)
def test_android(prefix):
    log = "\n".join(prefix + line for line in CRASH.split("\n"))
    explanation = explain(log)
    assert codes(log) == "mobile-from-gpu"
    assert (explanation.type, explanation.message) == ("com.facebook.jni.CppException", SHORT)
    assert "MainActivity.java:41" in explanation.traceback
    assert not any(noise in explanation.traceback for noise in ("registered at", "at android.", "4120-"))


def test_another_apps_exception_in_logcat_is_passed_over():
    lines = [LOGCAT[2] + line for line in CRASH.split("\n")]
    lines.insert(5, "03-14 09:26:53.590   611   640 I WifiService: scan finished")
    lines.append("03-14 09:26:54.100   902   902 W System.err: java.io.IOException: timeout")
    assert codes("\n".join(lines)) == "mobile-from-gpu"


@pytest.mark.parametrize("name", ["main.cpp", "src/Model.CC", "kernel.cu", "net.hpp"])
def test_cpp_source_is_pointed_to_explain(name):
    with pytest.raises(InputError, match=r"C\+\+ source.*`reprogen explain log\.txt`") as caught:
        ensure_not_cpp(name)
    assert caught.value.path == name


@pytest.mark.parametrize("name", ["train.py", "main.cpp.py", "cpp", "-"])
def test_other_names_pass(name):
    assert ensure_not_cpp(name) is None
