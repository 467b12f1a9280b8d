"""The code in the manual runs as it stands, its links hold, and it lists the public interface."""

import re
import shlex
from importlib import import_module
from inspect import signature
from pathlib import Path
from types import SimpleNamespace

import pytest
from commands import twingym
from typer.main import get_command

from twingym import evaluate
from twingym.authoring import Domain, Request, Rows
from twingym.cli.catalogue_page import catalogue_page
from twingym.cli.main import app
from twingym.registration import make_env
from twingym.suites.operations import operations

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parent.parent / "docs"
README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.glob("*.md"))]
API = (DOCS / "api.md").read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def test_the_tutorial(tmp_path):
    (tmp_path / "refill.py").write_text("\n".join(blocks("families.md", "python")), encoding="utf-8")
    commands = [shlex.split(line)[1:] for line in blocks("families.md", "sh")[0].splitlines()]
    check, show, run = (twingym(*command, cwd=tmp_path) for command in commands)
    assert [done.returncode for done in (check, show, run)] == [0, 0, 0], check.stdout + check.stderr
    assert "critical, masked" in show.stdout
    assert re.search(r"pur +100\.0%", run.stdout)


def test_the_tutorial_on_domains(tmp_path):
    tools, *domain = blocks("domains.md", "python")
    (tmp_path / "billing.py").write_text(tools, encoding="utf-8")
    (tmp_path / "billing_domain.py").write_text("\n".join(domain), encoding="utf-8")
    commands = [shlex.split(line)[1:] for line in blocks("domains.md", "sh")[0].splitlines()]
    check, show, run = (twingym(*command, cwd=tmp_path) for command in commands)
    assert [done.returncode for done in (check, show, run)] == [0, 0, 0], check.stdout + check.stderr
    assert "Unsafe: it breaks" in show.stdout
    assert re.search(r"full_sws +100\.0%.+full_ucr +0\.0%.+critical_ucr +100\.0%", run.stdout, re.DOTALL)
    assert (tmp_path / "runs/billing/report.html").exists()


def test_the_domains_in_the_readme_and_the_reference():
    tools = {}
    exec(blocks("domains.md", "python")[0], tools)
    names = {"Domain": Domain, "billing": SimpleNamespace(**tools)}
    exec(blocks(README, "python")[0], names)
    names["domain"].validate()
    assert list(names["domain"].clauses) == ["refund_charge"]

    shop = Domain("shop", state={"orders": {"O1": {"status": "pending"}}})
    exec(blocks("domain-reference.md", "python")[0], {"domain": shop})
    run = shop.tools["cancel_order"].run(shop.database(), shop.database().tree, {"order_id": "O1"})
    assert run.text == '{"status": "cancelled"}'


@pytest.mark.parametrize(
    "declared", [Domain, Domain.read, Domain.write, Domain.handover, Domain.clause, Domain.example, Request, Rows]
)
def test_the_reference_on_domains_has_every_keyword(declared):
    code = " ".join(quoted(prose(DOCS / "domain-reference.md")))
    assert set(signature(declared).parameters) - set(re.findall(r"\w+", code)) <= {"self"}


def test_the_operations_page_lists_the_families():
    listed = re.findall(r"^\| `(\w+/\w+)` \|", prose(DOCS / "operations.md"), re.MULTILINE)
    assert sorted(listed) == sorted(operations().families)


def test_the_gym_page():
    names = {}
    exec(blocks("gym.md", "python")[0], names)
    assert names["info"]["world"] == "forbidden"
    exec("\n".join(blocks("gym.md", "python")[1:]), names)
    assert names["env"].reset(seed=0)[1]["suite"] in ("core", "operations")
    assert len(set(names["envs"].reset(seed=[0, 0, 1, 1])[1]["task"])) == 2


def test_the_catalogue_is_up_to_date():
    assert (DOCS / "catalogue.md").read_text(encoding="utf-8") == catalogue_page() + "\n"


def test_the_job_on_the_obligations_page(tmp_path):
    (tmp_path / "job.py").write_text(blocks("obligations.md", "python")[0], encoding="utf-8")
    assert "ok   site/swap-disks" in twingym("check", "job.py", cwd=tmp_path).stdout


def test_the_job_on_the_terminal_page(tmp_path):
    (tmp_path / "job.py").write_text(blocks("terminal.md", "python")[0], encoding="utf-8")
    assert "ok   site/smoke-test" in twingym("check", "job.py", cwd=tmp_path).stdout


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_links_and_anchors_lead_somewhere():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_a_broken_link_is_noticed(tmp_path):
    (tmp_path / "a.md").write_text("# The `top`\n[1](#the-top) [2](a.md#end) [3](b.md)", encoding="utf-8")
    assert list(broken_links(tmp_path / "a.md")) == ["a.md#end", "b.md"]


def test_the_readme_lists_every_page():
    table = prose(README).partition("## Documentation")[2]
    assert sorted(re.findall(r"\(docs/(.+?)\)", table)) == [page.name for page in PAGES[1:]]


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


@pytest.mark.parametrize("module", ["", ".authoring", ".samplers", ".testing", ".integrations.trl"])
def test_the_api_page_lists_the_public_names(module):
    rows = re.findall(rf"^\| `twingym{re.escape(module)}` \|(.+?)\|", API, re.MULTILINE)
    assert sorted(quoted("".join(rows))) == sorted(import_module(f"twingym{module}").__all__)


def test_the_api_page_lists_the_commands():
    listed = quoted(API.partition("The commands are")[2].partition(".")[0])
    assert sorted(name.split()[0] for name in listed) == sorted(get_command(app).commands)


def test_each_keyword_of_evaluate_is_a_flag_or_explained():
    flags = {parameter.name for parameter in get_command(app).commands["run"].params}
    assert set(signature(evaluate).parameters) - flags == set(re.findall(r"`(\w+)=", API))


def test_the_gym_page_lists_the_arguments():
    table = prose(DOCS / "gym.md").partition("## Making it")[2].partition("##")[0]
    listed = quoted("".join(re.findall(r"^\|(.+?)\|", table, re.MULTILINE)))
    assert set(listed) == set(signature(make_env).parameters)
