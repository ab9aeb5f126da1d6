// The product's mark and name.

export function Brand() {
  return (
    <span class="brand">
      <img src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href} alt="" width={22} height={22} />
      Stoker
    </span>
  );
}
