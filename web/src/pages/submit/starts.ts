// The kinds of job, and the files that the form can start from.
import type { Spec } from "../../api/types";
import { isTrue, without } from "./document";

export type Kind = "job" | "notebook" | "mpi" | "ray";

export function kindOf(spec: Spec): Kind {
  if (spec.type === "ray" || spec.type === "mpi") return spec.type;
  return isTrue(spec.notebook) ? "notebook" : "job";
}

/** Without the keys that this kind does not take. */
export function asKind(spec: Spec, kind: Kind): Spec {
  const plain = without(spec, "type", "notebook", "ray");
  if (kind === "job") return without(plain, "idle_timeout");
  const idle = without(plain, "run", "module", "args", "launcher", "processes", "framework", "sweep");
  return kind === "notebook" ? { notebook: true, ...without(idle, "roles", "replicas") } : { type: kind, ...idle };
}

const EXAMPLE = `for step in $(seq 60); do
  awk -v n="$step" 'BEGIN { srand(n)
    printf "step=%d loss=%.3f", n, 9 / (n + 3) + rand() / 9
    printf " accuracy=%.3f\\n", n / (n + 6) - rand() / 30 }'
  sleep 0.5
done
`;

export const STARTS: Partial<Record<string, Spec>> = {
  example: { name: "example", run: EXAMPLE },
  notebook: { notebook: true },
  framework: { type: "mpi", replicas: 2, idle_timeout: "30m" },
};
