/** Three significant digits and no more than three decimals; the noise is larger than the rest. */
export function formatNumber(value) {
  if (value >= 100) return Math.round(value).toLocaleString("en-US");
  return value >= 1 ? value.toPrecision(3) : value.toFixed(3);
}

export const labelWithVersion = ({ label, version }) => (version ? `${label} ${version}` : label);
