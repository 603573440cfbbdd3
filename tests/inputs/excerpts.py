"""Take code through the steps that need no run."""

from textwrap import dedent

from reprogen.inputs.nodata.cutting import cut_holes
from reprogen.inputs.nodata.inputs import parse_inputs
from reprogen.inputs.nodata.listing import undefined
from reprogen.inputs.nodata.sketch import Sketch
from reprogen.inputs.nodata.sources import Files
from reprogen.inputs.nodata.uses import Uses
from reprogen.syntax.sources import parse_program


def text(code):
    return dedent(code).strip() + "\n"


def program_of(code):
    return parse_program(text(code), "post.md")


def cut_of(code, *given, modules=()):
    program, *others = programs = [program_of(each) for each in (code, *modules)]
    return cut_holes(program, others, Uses(programs), Files(programs, ()), undefined(program), set(given))


def sketch_of(code, *options):
    inputs = parse_inputs(options)
    return Sketch(cut_of(code, *inputs), Uses([program_of(code)]), inputs, has_numpy=True)
