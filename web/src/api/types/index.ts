export type * from "./accounts";
export type * from "./capacity";
export type * from "./data";
export * from "./jobs";
