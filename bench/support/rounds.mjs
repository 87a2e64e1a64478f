/**
 * Measures each subject once a round, and gives each subject's results as a list. The order rotates, so that a slow
 * spell of the machine, or work left over from the turn before, falls on all of them alike.
 */
export async function interleave(subjects, rounds, measure) {
  const results = subjects.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < subjects.length; turn++) {
      const index = (round + turn) % subjects.length;
      results[index].push(await measure(subjects[index]));
    }
  }
  return results;
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
