// Files, disks, datasets and images.

export interface HomeEntry {
  name: string;
  type: "file" | "folder" | "link" | "other";
  size: number;
  modified: number;
  target: string | null;
}

export interface HomeListing {
  path: string;
  cloud: string;
  entry: HomeEntry;
  entries: HomeEntry[];
  next: string | null;
}

export interface Disk {
  user: string;
  used: number;
  quota: number | null;
  is_default: boolean;
}

export interface CachedDataset {
  id: string;
  name: string;
  source: string;
  cloud: string;
  node: string | null;
  state: "ready" | "in-use" | "staging" | "partial" | "dropping";
  size: number;
  files: number;
  used_at: string | null;
}

export interface Datasets {
  shared: { name: string; cloud: string; size: number | null; modified_at: string | null }[];
  cached: CachedDataset[];
  skipped: { cloud: string; site: string; reason: string }[];
}

export interface Image {
  name: string;
  kind: "public" | "own";
  reference: string;
  description: string | null;
  created_at?: string;
  size?: number;
  base?: string;
}
