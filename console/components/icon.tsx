/** Strokes on a grid of 20 by 20. */
const PATHS = {
  tree: "M3 3h6v4H3zM11 8.5h6v3.5h-6zM11 14h6v3.5h-6zM6 7v8.7h5M6 10.2h5",
  chart: "M3 3v14h14M7 13.5v-4M11 13.5v-8M15 13.5v-6",
  receipt: "M5 2.5h10v15l-2.5-1.5-2.5 1.5-2.5-1.5L5 17.5zM8 7h4M8 10.5h4",
  clock: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15zM10 6v4l2.5 2",
  approve: "M10 2.5a7.5 7.5 0 1 0 0 15 7.5 7.5 0 0 0 0-15zM7 10.2l2 2 4-4.4",
  card: "M2.5 5h15v10.5h-15zM2.5 8.5h15M5.5 12.5h3",
  briefcase: "M3 6.5h14V16H3zM7.5 6.5V4h5v2.5M3 11h14",
  shield: "M10 2.5l6 2v5c0 3.8-2.5 6.5-6 8-3.5-1.5-6-4.2-6-8v-5zM7.5 10l1.8 1.8 3.2-3.6",
  store: "M3 8l1.5-4.5h11L17 8zM4.5 8v8.5h11V8M8.5 16.5V12h3v4.5",
  layers: "M10 3l7.5 4-7.5 4-7.5-4zM2.5 10.3l7.5 4 7.5-4M2.5 13.5l7.5 4 7.5-4",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  cross: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  dash: "M6 10h8",
  alert: "M10 3l8 13.5H2zM10 8.5v3.5M10 14.3v.1",
  chevron: "M8 5l5 5-5 5",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4",
  theme: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM10 3v14M10 7.5l4-2.5M10 11.5l6.3-4M10 15l6.8-4",
  exit: "M8 3.5H4v13h4M12.5 6.5L16 10l-3.5 3.5M16 10H8",
  menu: "M3 5.5h14M3 10h14M3 14.5h14",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
