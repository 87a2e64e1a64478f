/** Prints rows of `{ column: cell }` as a Markdown table, ready for the docs. */
export function printTable(rows) {
  const header = Object.keys(rows[0]);
  const cells = rows.map((row) => Object.values(row));
  const widths = header.map((name, column) => Math.max(name.length, ...cells.map((row) => row[column].length)));
  const rule = widths.map((width, column) => (column === 0 ? "-" : ":").padStart(width, "-"));
  for (const row of [header, rule, ...cells]) {
    const padded = row.map((cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column])));
    console.log(`| ${padded.join(" | ")} |`);
  }
  console.log();
}

export function figure(value, decimals = 0) {
  return value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

export function range(values, decimals = 0) {
  return `${figure(Math.min(...values), decimals)} to ${figure(Math.max(...values), decimals)}`;
}
