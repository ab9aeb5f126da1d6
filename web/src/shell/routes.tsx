// Which page each address shows.
import type { FunctionComponent, VNode } from "preact";
import { AccountPage } from "../pages/account/AccountPage";
import { SecretsPage } from "../pages/account/SecretsPage";
import { AuditPage } from "../pages/admin/AuditPage";
import { UsersPage } from "../pages/admin/UsersPage";
import { CloudsPage } from "../pages/capacity/CloudsPage";
import { FrameworksPage } from "../pages/capacity/FrameworksPage";
import { UsagePage } from "../pages/capacity/UsagePage";
import { ComparePage } from "../pages/compare/ComparePage";
import { DatasetsPage } from "../pages/data/DatasetsPage";
import { FilesPage } from "../pages/data/FilesPage";
import { ImagesPage } from "../pages/data/ImagesPage";
import { JobPage } from "../pages/job/JobPage";
import { JobsPage } from "../pages/jobs/JobsPage";
import { SubmitPage } from "../pages/submit/SubmitPage";
import { shell } from "../text/shell";
import { LinkButton } from "../ui/Button";
import { Page } from "../ui/layout";

const PAGES: Partial<Record<string, FunctionComponent>> = {
  "/": JobsPage,
  "/jobs": JobsPage,
  "/submit": SubmitPage,
  "/compare": ComparePage,
  "/frameworks": FrameworksPage,
  "/clouds": CloudsPage,
  "/usage": UsagePage,
  "/files": FilesPage,
  "/datasets": DatasetsPage,
  "/images": ImagesPage,
  "/secrets": SecretsPage,
  "/account": AccountPage,
  "/users": UsersPage,
  "/audit": AuditPage,
};

function NotFoundPage() {
  return (
    <Page title={shell.notFound}>
      <div class="row">
        <LinkButton href="/jobs" label={shell.toJobs} />
      </div>
    </Page>
  );
}

export function pageAt(address: string): VNode {
  const path = address.replace(/(.)\/$/, "$1");
  const [, job, tab] = /^\/jobs\/([^/]+)(?:\/([a-z]+))?$/.exec(path) ?? [];
  if (job !== undefined) return <JobPage reference={job} tab={tab ?? ""} />;
  const Shown = PAGES[path] ?? NotFoundPage;
  return <Shown />;
}
