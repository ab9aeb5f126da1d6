// Turns the pages of a list, or goes to any one.
import { amount } from "../lib/format";
import { common } from "../text/common";
import { Button } from "./Button";

interface Props {
  label: string;
  page: number;
  size: number;
  total: number;
  onChange: (page: number) => void;
}

export function Pager({ label, page, size, total, onChange }: Props) {
  const last = Math.max(Math.ceil(total / size), 1);
  const go = (wanted: number) => onChange(Math.min(Math.max(Math.floor(wanted) || 1, 1), last));
  const first = Math.min((page - 1) * size + 1, total);
  return (
    <nav class="pager" aria-label={`${label}: ${common.pages}`}>
      <span class="grow">{common.range(amount(first), amount(Math.min(page * size, total)), amount(total))}</span>
      {(last > 1 || page > 1) && (
        <>
          <Button label={common.previousPage} icon="left" bare disabled={page <= 1} onClick={() => go(page - 1)} />
          <input
            key={page}
            type="text"
            inputMode="numeric"
            aria-label={common.page}
            defaultValue={String(page)}
            onChange={(event) => go(Number(event.currentTarget.value))}
          />
          <span>/ {amount(last)}</span>
          <Button label={common.nextPage} icon="right" bare disabled={page >= last} onClick={() => go(page + 1)} />
        </>
      )}
    </nav>
  );
}
