"""Testing 64 words against one mask in a few vector instructions.

A loop would do the same, but LLVM compiles it to code that is several times slower.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mrbfa.core.arrays import BitsetArray
from mrbfa.core.bitsets import Word

# A scan may read this many words past `stop`, so arrays need the padding.
PADDING_WORDS = 64

_WORD = ir.IntType(64)
_WORDS = ir.VectorType(_WORD, 64)


def _make_scan(
    predicate: Callable[[Any, Any, Any], Any],
) -> Callable[[BitsetArray, int, int, Word], Word]:
    """Return an intrinsic f(words, start, stop, mask) with bit i set if word start + i passes."""

    def emit_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, stop, mask = arguments
        data = context.make_array(signature.args[0])(context, builder, array).data
        words = builder.load(
            builder.bitcast(builder.gep(data, [start]), _WORDS.as_pointer()), align=8
        )
        masks = builder.shuffle_vector(
            builder.insert_element(_WORDS(None), mask, _WORD(0)),
            _WORDS(None),
            ir.VectorType(ir.IntType(32), 64)(None),
        )
        passed = builder.bitcast(predicate(builder, builder.and_(words, masks), masks), _WORD)
        count = builder.sub(stop, start)
        in_range = builder.and_(passed, builder.not_(builder.shl(_WORD(-1), count)))
        return builder.select(builder.icmp_signed("<", count, _WORD(64)), in_range, passed)

    def resolve_types(_: Any, words: Any, start: Any, stop: Any, mask: Any) -> Any:
        return types.uint64(words, types.int64, types.int64, types.uint64), emit_code

    return cast(Callable[[BitsetArray, int, int, Word], Word], intrinsic(resolve_types))


# The words that hold all of the mask, and those that hold any of it.
find_supersets = _make_scan(
    lambda builder, common, masks: builder.icmp_unsigned("==", common, masks)
)
find_intersecting = _make_scan(
    lambda builder, common, _: builder.icmp_unsigned("!=", common, _WORDS(None))
)
