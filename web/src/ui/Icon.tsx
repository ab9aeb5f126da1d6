// Line icons on a grid of 16. They only decorate: what they mean is always said in words too.

const PATHS = {
  jobs: "M2.5 4h1M6 4h7.5M2.5 8h1M6 8h7.5M2.5 12h1M6 12h7.5",
  plus: "M8 3v10M3 8h10",
  layers: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  server: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.1M5 11.25h.1",
  bars: "M3.5 13.5v-5M8 13.5v-11M12.5 13.5v-8",
  folder: "M2 3.5h4l1.5 2H14v7.5H2z",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  link: "M3 13V9a3 3 0 0 1 3-3h7M10 3l3 3-3 3",
  database: "M3 4c0-2.5 10-2.5 10 0s-10 2.5-10 0v8c0 2.5 10 2.5 10 0V4M3 8c0 2.5 10 2.5 10 0",
  box: "M8 1.5l5.5 3v7l-5.5 3-5.5-3v-7zM2.5 4.5L8 7.5l5.5-3M8 7.5v7",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  person: "M8 2.5a2.5 2.5 0 1 0 .01 0zM3 14c0-5.5 10-5.5 10 0",
  people: "M6 3a2.2 2.2 0 1 0 .01 0zM1.5 13.5c0-5 9-5 9 0M10.5 3.2a2.2 2.2 0 0 1 0 4M12.5 10c1.3.6 2 1.8 2 3.5",
  clock: "M8 2a6 6 0 1 0 .01 0zM8 5v3l2 1.5",
  search: "M7 2.5a4.5 4.5 0 1 0 .01 0zM10.5 10.5l3 3",
  stop: "M4 4h8v8H4z",
  again: "M13 8a5 5 0 1 1-1.7-3.75M12 1.5v3H9",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9",
  edit: "M2.5 13.5l.7-3L11 2.7 13.3 5l-7.8 7.8z",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  upload: "M8 11V3M4.5 6L8 2.5 11.5 6M3 13.5h10",
  outside: "M7 3.5H3v9.5h9.5V9M9.5 2.5h4v4M13.5 2.5l-6 6",
  curve: "M2 2.5v11h12M4.5 4c1 5 3 6.5 9 6.8",
  left: "M10 3.5L5.5 8l4.5 4.5",
  right: "M6 3.5L10.5 8 6 12.5",
  up: "M3.5 10L8 5.5l4.5 4.5",
  down: "M3.5 6L8 10.5 12.5 6",
  top: "M3.5 2.5h9M8 13.5v-8M4.5 9L8 5.5 11.5 9",
  bottom: "M3.5 13.5h9M8 2.5v8M4.5 7L8 10.5 11.5 7",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.5 3.5L13 4.5",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  leave: "M6.5 2.5H3v11h3.5M7 8h7M11 5l3 3-3 3",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
