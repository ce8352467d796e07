/** A reference's result: rows of indices in rank order, and for each row the score of every candidate index. */
export interface Selection {
  readonly selectedIndices: ArrayLike<number>;
  readonly scores: readonly ReadonlyMap<number, number>[];
}

/**
 * Throws unless `actual` is the expected selection, slot for slot. Rounding may swap indices whose scores differ by
 * at most `tolerance` · (1 + |score|), but exact ties must keep their order.
 */
export function expectSelection(actual: ArrayLike<number>, expected: Selection, tolerance = 1e-5): void {
  const { selectedIndices, scores } = expected;
  if (actual.length !== selectedIndices.length) {
    throw new Error(`selection: expected ${selectedIndices.length} indices, got ${actual.length}`);
  }
  const width = actual.length / scores.length;
  scores.forEach((scoreByIndex, row) => {
    const seen = new Set<number>();
    for (let slot = 0; slot < width; slot++) {
      const [actualIndex, expectedIndex] = [actual[row * width + slot], selectedIndices[row * width + slot]];
      const [actualScore, expectedScore] = [actualIndex, expectedIndex].map(
        (index) => scoreByIndex.get(index) ?? Number.NaN,
      );
      const isNear = Math.abs(actualScore - expectedScore) <= tolerance * (1 + Math.abs(expectedScore));
      const isSwap = isNear && actualScore !== expectedScore;
      if ((actualIndex !== expectedIndex && !isSwap) || (actualIndex >= 0 && seen.has(actualIndex))) {
        throw new Error(
          `selection: row ${row}, slot ${slot}: expected ${expectedIndex} (${expectedScore}), got ${actualIndex} (${actualScore})`,
        );
      }
      seen.add(actualIndex);
    }
  });
}
