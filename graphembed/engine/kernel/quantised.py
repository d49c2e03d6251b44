"""Dot products of unit rows as bytes, four times as many to an instruction as of floats.

A word is four neighbouring columns of a row, a byte each. Words travel as the bits of floats, so that the arrays and
vectors of `simd` serve for them. A cosine comes out with an error of about 0.004 at any width.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, types
from numba.core import cgutils
from numba.extending import intrinsic

from graphembed.engine.kernel.simd import CPU_FEATURES, INT, Vector, full, keep_rolled, load, pick, total, whole
from graphembed.engine.kernel.tiles import LINE
from walks.support.compiled import inlined

WORD = 4  # columns
# A row's length as whole numbers. One side of a product must not be negative, and is raised by OFFSET.
# With these, two neighbouring products always add up within 16 bits.
LENGTH, OFFSET = 115, 116
BYTE, SHORT = ir.IntType(8), ir.IntType(16)


@intrinsic
def _store_words(_: Any, array: Any, offset: Any, stride: Any, numbers: Any) -> Any:
    """Store a vector of small whole numbers as words that lie `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, count = context.make_array(array)(context, builder, args[0]), numbers.lanes
        small = builder.trunc(builder.fptosi(args[3], ir.VectorType(INT, count)), ir.VectorType(BYTE, count))
        words = builder.bitcast(small, ir.VectorType(ir.FloatType(), count // WORD))
        for word in range(count // WORD):
            index = builder.add(args[1], builder.mul(args[2], args[2].type(word)))
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, index, target.nitems)
            builder.store(builder.extract_element(words, INT(word)), builder.gep(target.data, [index]))

    return types.void(array, types.int64, types.int64, numbers), emit


@intrinsic
def add_products(_: Any, sums: Any, raised: Any, plain: Any) -> Any:
    """Add the products of eight pairs of words to two 16-bit sums for each pair, which may wrap round."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shorts = ir.VectorType(SHORT, 16)
        left, right = (builder.bitcast(words, ir.VectorType(BYTE, 32)) for words in args[1:])
        if "+avx2" in CPU_FEATURES:
            kind = ir.FunctionType(shorts, [left.type, right.type])
            instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pmadd.ub.sw")
            pairs = builder.call(instruction, [left, right])
        else:
            wide = ir.VectorType(SHORT, 32)
            products = builder.mul(builder.zext(left, wide), builder.sext(right, wide))
            pairs = builder.add(*(pick(builder, products, products, range(first, 32, 2)) for first in (0, 1)))
        return builder.bitcast(builder.add(builder.bitcast(args[0], shorts), pairs), args[0].type)

    return Vector(8)(Vector(8), Vector(8), Vector(8)), emit


@intrinsic
def finish_sums(_: Any, sums: Any, excess: Any) -> Any:
    """As floats, each pair of 16-bit sums less `excess`. Any wrapping cancels, since the true result fits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ints = ir.VectorType(INT, 8)
        both, half = builder.bitcast(args[0], ints), ints([16] * 8)
        less = builder.insert_element(ints(ir.Undefined), args[1], INT(0))
        lower = builder.shl(builder.sub(both, pick(builder, less, less, [0] * 8)), half)
        return builder.sitofp(builder.ashr(builder.add(both, lower), half), args[0].type)

    return Vector(8)(Vector(8), types.int32), emit


@inlined
def quantise(table: np.ndarray, row: int, raised: bool, words: np.ndarray, at: int, stride: int) -> int:
    """Store a row's direction as words. Returns what the other side's offset adds to a product with it."""
    start, width, squares, sums = row * table.shape[1], table.shape[1], full(0.0, LINE), full(0.0, LINE)
    for place in range(start, start + width, LINE):
        keep_rolled()
        squares += load(table, place, LINE) * load(table, place, LINE)
    factor = float32(LENGTH) / np.sqrt(max(total(squares), float32(1e-30)))
    for column in range(0, width, LINE):
        keep_rolled()
        numbers = whole(load(table, start + column, LINE) * factor + (OFFSET + 0.5)) - (0 if raised else OFFSET)
        _store_words(words, at + column // WORD * stride, stride, numbers)
        sums += numbers
    return OFFSET * int(total(sums))
