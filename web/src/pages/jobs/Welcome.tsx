// What the list shows before there is a job: the ways to start one.
import { jobs as text } from "../../text/jobs";
import { Icon, type IconName } from "../../ui/Icon";
import { Copyable } from "../../ui/values";

function Way({ href, icon, title, hint }: { href: string; icon: IconName; title: string; hint: string }) {
  return (
    <a class="panel way" href={href}>
      <Icon name={icon} />
      <strong>{title}</strong>
      <span class="hint">{hint}</span>
    </a>
  );
}

export function Welcome() {
  return (
    <section class="welcome">
      <h2>{text.welcome}</h2>
      <p class="muted">{text.welcomeHint}</p>
      <div class="cards">
        <Way href="/submit?start=example" icon="curve" title={text.tryExample} hint={text.tryExampleHint} />
        <Way href="/submit" icon="upload" title={text.ownCode} hint={text.ownCodeHint} />
        <Way href="/submit?start=notebook" icon="edit" title={text.openNotebook} hint={text.openNotebookHint} />
      </div>
      <p class="muted">{text.fromTerminal}</p>
      <Copyable text="stoker run python train.py --lr 0.1" />
    </section>
  );
}
