// Users and their credentials.

export interface User {
  name: string;
  account: string;
  admin: boolean;
  disabled: boolean;
  password: "set" | "pam" | "none";
}

export interface Token {
  id: string;
  name: string;
  kind: "login" | "api";
  created_at: string;
  expires_at: string | null;
  used_at: string | null;
}

export interface Caller {
  user: User;
  actor: string | null;
  token: Token | null;
}

export interface AuditEntry {
  id: number;
  time: string;
  user: string | null;
  for: string | null;
  address: string | null;
  action: string;
  status: number | null;
  detail: string | null;
}

export interface Secret {
  name: string;
  updated_at: string;
  readable: boolean;
}

export interface StorageKey extends Secret {
  endpoint: string | null;
  region: string | null;
}

export interface Door {
  host: string;
  port: number;
  fingerprint: string | null;
}

export interface FileAccess {
  user: string;
  has_password: boolean;
  ftp: Door | null;
  sftp: Door | null;
}
