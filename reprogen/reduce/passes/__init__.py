"""Each pass proposes changes to the best program, the boldest first, and knows nothing of running them."""

from ..subject import Pass
from . import arguments, blocks, constants, containers, delete, expressions, inline, inputs, layers, variables

# In a large program these go first: each may take whole classes with it, where deleting goes line by line.
WHOLESALE: tuple[Pass, ...] = (
    layers.drop_layers,
    blocks.shorten_ranges,
    inputs.randomise_innocent_operands,
    expressions.skip_layers,
)
# Big cuts come first, and tidying last.
PASSES: tuple[Pass, ...] = (
    delete.delete_statements,
    arguments.drop_parameters,
    inputs.randomise_innocent_operands,
    expressions.sum_the_loss,
    expressions.unwrap_expressions,
    blocks.unwrap_blocks,
    blocks.shorten_ranges,
    layers.spell_out_layers,
    containers.drop_elements,
    inputs.randomise_upstream,
    layers.unlist_layers,
    layers.replace_wrappers,
    inline.inline_functions,
    inline.inline_properties,
    inline.simplify_calls,
    inline.flatten_classes,
    variables.merge_aliases,
    containers.unpack_containers,
    constants.propagate_constants,
    constants.evaluate_literals,
    arguments.drop_results,
    containers.drop_fields,
    arguments.narrow_parameters,
    arguments.drop_options,
    layers.merge_linears,
    inputs.fold_sizes,
    inputs.lift_inputs,
    inputs.simplify_inputs,
    variables.merge_temporaries,
    delete.drop_declarations,
)
# Their candidates keep unused assignments, which may matter for their effects.
CAUTIOUS: tuple[Pass, ...] = (delete.delete_single_statements,)
# These run whatever the time, and need not make the program smaller.
FINISHING: tuple[Pass, ...] = (
    inputs.randomise_real_values,
    variables.name_inputs,
)
