"""`sandboxd setup`. scripts/check-clients shows that the real clients take what it writes."""

import io
import json
import os
import sys
import tarfile

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from sandboxd.cli.main import cli
from sandboxd.cli.setup import dsh, jsonc, toml
from tests.clients.node import node_env
from tests.rig.client import Client
from tests.rig.desktops import script
from tests.rig.host import ROOT, SANDBOXD

FILES = {
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "opencode": (".config/opencode/opencode.jsonc", "mcp"),
}
TOML = """# Mine.
model = "o" # 中文

[mcp_servers.other]
command = "$HOME/x"
env = {
  A = "1", # TOML 1.1
}

# About the next table.
[features]
a = true
"""
JSONC = """// Mine.
{
\t"url": "http://x/*y*/", /* 中文 */
\t"SECTION": {
\t\t// The other one.
\t\t"other": {"command": "$HOME/x", "args": [1,],},
\t},
}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    for variable in ("XDG_CONFIG_HOME", "CODEX_HOME", "GEMINI_CLI_HOME", "CLAUDE_CONFIG_DIR", "DSH_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "argv", [SANDBOXD])
    return tmp_path


def setup(*arguments, status=0):
    result = CliRunner().invoke(cli, ["setup", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def config(home, client, content=None):
    path = home / FILES[client][0]
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def servers(home, client):
    text = config(home, client).read_text("utf-8-sig")
    return (toml if client == "codex" else jsonc).loads(text).get(FILES[client][1], {})


def argv_of(entry):
    return entry["command"] if "args" not in entry else [entry["command"], *entry["args"]]


@pytest.mark.parametrize("client", FILES)
def test_a_first_set_up_is_previewed_then_written_once(home, client):
    assert "not registered" in setup(client, "--remove")
    preview = setup(client, "--print")
    assert list(home.iterdir()) == []
    setup(client)
    assert argv_of(servers(home, client)["sandboxd"]) == [SANDBOXD, "mcp"]
    assert preview == f"In {config(home, client)}:\n\n{config(home, client).read_text()}"
    assert "already" in setup(client)


def test_the_registered_command_serves_mcp_without_a_path(home, host):
    host.run(sys.executable, "-m", "sandboxd", "setup", "cursor", env={"HOME": str(home)})
    client = Client(argv_of(servers(home, "cursor")["sandboxd"]), host.env | {"PATH": "/nowhere"})
    host.clients.append(client)
    assert client.request("tools/list").result["tools"]


@pytest.mark.parametrize("client", FILES)
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_adding_and_removing_gives_back_the_same_bytes(home, client, bom, newline):
    text = TOML if client == "codex" else JSONC.replace("SECTION", FILES[client][1])
    original = (bom + text.replace("\n", newline)).encode()
    path = config(home, client, original)
    setup(client)
    assert set(servers(home, client)) == {"other", "sandboxd"}
    assert path.read_bytes().count(newline.encode()) == path.read_bytes().count(b"\n")
    setup(client, "--remove")
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    ("client", "text"),
    [
        (
            "codex",
            '[mcp_servers.sandboxd]\ncommand = "old"\nargs = ["mcp", "--sandbox", "x"]\nmine = 1 # why\n',
        ),
        ("codex", 'mcp_servers = {sandboxd = {args = ["mcp", "--sandbox", "x"], mine = 1}} # why\n'),
        ("codex", '[mcp_servers]\nsandboxd.args = ["mcp", "--sandbox", "x"]\nsandboxd.mine = 1 # why\n'),
        ("gemini", '{"mcpServers": {"sandboxd": {"args": ["mcp", "--sandbox", "x"], "mine": 1 // why\n}}}'),
        (
            "opencode",
            '{"mcp": {"sandboxd": {"command": ["old", "mcp", "--sandbox", "x"], "mine": 1}}} // why',
        ),
    ],
)
def test_a_repeat_keeps_what_the_user_added_to_the_entry(home, client, text):
    path = config(home, client, text)
    setup(client)
    entry = servers(home, client)["sandboxd"]
    assert (argv_of(entry), entry["mine"]) == ([SANDBOXD, "mcp", "--sandbox", "x"], 1)
    assert "why" in path.read_text()
    setup(client, "--remove")
    assert servers(home, client) == {}


@pytest.mark.parametrize(
    "text", ["mcp_servers = {a = {b = 1}}", "mcp_servers.a.b = 1", "[mcp_servers]\na = {b = 1}\n# end"]
)
def test_each_toml_spelling_of_the_servers_takes_an_entry(home, text):
    config(home, "codex", text)
    setup("codex")
    assert servers(home, "codex")["a"] == {"b": 1}
    assert servers(home, "codex")["sandboxd"]["required"] is True


def test_removing_a_table_keeps_the_comment_on_the_next(home):
    rest = "# About the next table.\n[features]\n"
    path = config(
        home, "codex", '[mcp_servers.sandboxd]\na = 1\n[mcp_servers.sandboxd.env]\nA = "1"\n\n' + rest
    )
    setup("codex", "--remove")
    assert path.read_text() == rest


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("codex", b"model = \n", "line 1"),
        ("codex", b"[a]\nb = 1\nb = 2\n", "already exists"),
        ("codex", b"mcp_servers = 3", "mcp_servers is not"),
        ("gemini", b'{\n/* a\nb */ "a": }', "line 3"),
        ("gemini", b"[]", "its content is not"),
        ("cursor", b'{"mcpServers": []}', "mcpServers is not"),
        ("cursor", "{}".encode("utf-16"), "not UTF-8"),
        ("opencode", b'{"mcp": {"sandboxd": "x"}}', "mcp.sandboxd is not"),
    ],
)
def test_a_broken_file_is_refused_and_left_alone(home, client, content, cause):
    path = config(home, client, content)
    for flags in ([], ["--remove"]):
        complaint = setup(client, *flags, status=1)
        assert str(path) in complaint and cause in complaint
    assert SANDBOXD in setup(client, "--print")
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("gemini", {"httpUrl": "http://127.0.0.1:1/mcp"}),
        ("cursor", {"command": "ssh", "args": ["box", "sandboxd", "mcp"]}),
        ("cursor", {"command": "sh", "args": ["-c", "sandboxd mcp"]}),
        ("opencode", {"command": ["env", "SANDBOXD_CONFINEMENT=strict", "sandboxd", "mcp"]}),
    ],
)
def test_an_entry_that_takes_another_way_is_not_replaced(home, client, entry):
    config(home, client, json.dumps({FILES[client][1]: {"sandboxd": entry}}))
    assert "--remove" in setup(client, status=1)
    assert servers(home, client) == {"sandboxd": entry}


def test_an_entry_that_is_switched_off_stays_so_and_the_user_is_told(home):
    config(home, "codex", '[mcp_servers.sandboxd]\ncommand = "old"\nenabled = false\n')
    assert "switched off" in setup("codex")
    assert servers(home, "codex")["sandboxd"]["enabled"] is False


@pytest.mark.parametrize("client", ["codex", "cursor"])
@pytest.mark.parametrize("text", ["", " \r\n", "\ufeff"])
def test_an_empty_file_takes_an_entry(home, client, text):
    config(home, client, text)
    setup(client)
    assert list(servers(home, client)) == ["sandboxd"]


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, lambda path: path.symlink_to(path)])
def test_what_is_no_file_is_refused_and_left_alone(home, make):
    path = config(home, "cursor")
    path.parent.mkdir()
    make(path)
    before = path.lstat()
    assert str(path) in setup("cursor", status=1)
    assert path.lstat().st_ino == before.st_ino


def test_a_file_with_a_second_name_or_in_a_locked_folder_is_edited_in_place(home):
    (twin := home / "dotfiles.json").hardlink_to(config(home, "cursor", "{}"))
    config(home, "gemini", "{}").parent.chmod(0o555)
    for client in ("cursor", "gemini"):
        setup(client)
        assert "sandboxd" in servers(home, client)
    config(home, "gemini").parent.chmod(0o755)
    setup("cursor", "--remove")
    assert json.loads(twin.read_text()) == {"mcpServers": {}}


def test_a_read_only_file_is_refused(home):
    config(home, "cursor", "{}").chmod(0o444)
    assert "read-only" in setup("cursor", status=1)


@pytest.mark.root
@pytest.mark.root_only
def test_under_sudo_the_file_stays_its_owners(home):
    os.chown(path := config(home, "cursor", "{}"), 4242, 4243)
    setup("cursor")
    assert (path.stat().st_uid, path.stat().st_gid, list(servers(home, "cursor"))) == (
        4242,
        4243,
        ["sandboxd"],
    )


def test_a_linked_private_file_stays_so(home):
    (real := home / "dotfiles.json").write_text("// Nothing yet")
    real.chmod(0o600)
    config(home, "cursor").parent.mkdir()
    config(home, "cursor").symlink_to(real)
    setup("cursor")
    assert config(home, "cursor").is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert "sandboxd" in servers(home, "cursor") and "// Nothing yet" in real.read_text()


def test_the_clients_own_folder_variable_and_file_name_count(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    setup("codex")
    assert (home / "elsewhere/config.toml").exists()
    plain = config(home, "opencode", "{}").rename(config(home, "opencode").with_suffix(".json"))
    setup("opencode")
    assert list(plain.parent.iterdir()) == [plain] and "sandboxd" in json.loads(plain.read_text())["mcp"]


KEYS = st.sampled_from(["servers", "sandboxd", "//", '"/*', ",}", "\\", "é\u2028"])
VALUES = st.recursive(
    st.integers() | KEYS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=6
)
GAPS = st.sampled_from(["", " ", "\n", ' // NOTE, "}\n', "/* NOTE {, */"])


@given(st.dictionaries(KEYS.filter("sandboxd".__ne__), VALUES), st.dictionaries(KEYS, VALUES), st.data())
def test_jsonc_edits_change_one_member_and_keep_every_comment(others, entry, data):
    def spread(value):
        tokens = json.JSONEncoder().iterencode(value)
        return "".join(token + data.draw(GAPS) for token in tokens)

    text = spread({"a": 1, "servers": others})
    added = jsonc.update(text, ("servers", "sandboxd"), entry)
    assert jsonc.loads(added) == {"a": 1, "servers": others | {"sandboxd": entry}}
    for holding in (added, spread({"a": 1, "servers": others | {"sandboxd": {}}})):
        assert jsonc.loads(jsonc.remove(holding, ("servers", "sandboxd"))) == {"a": 1, "servers": others}
    assert jsonc.remove(added, ("servers", "sandboxd")).count("NOTE") == text.count("NOTE")


def recorder(home, program, then=":"):
    """A stand-in for a client's program. Returns a function that gives its calls so far."""
    log = home / f"{program}.log"
    log.touch()
    script(home / program, f'(IFS="|"; printf "%s\\n" "$*") >>{log}\n{then}')
    return lambda: [line.split("|") for line in log.read_text().splitlines()]


def test_claude_code_is_set_up_by_its_own_commands(home):
    assert "`claude` is not on PATH" in setup("claude-code", status=1)
    calls = recorder(home, "claude")
    setup("claude-code")
    entry = {"command": SANDBOXD, "args": ["mcp"], "type": "stdio"}
    assert calls() == [["mcp", "add-json", "--scope", "user", "sandboxd", json.dumps(entry)]]
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"sandboxd": entry}}))
    assert "already" in setup("claude-code")
    setup("claude-code", "--remove")
    assert calls()[1:] == [["mcp", "remove", "--scope", "user", "sandboxd"]]


def test_claude_codes_old_entry_comes_back_if_the_new_one_is_refused(home):
    calls = recorder(home, "claude", f'case "$*" in *{SANDBOXD}*) echo no room; exit 1;; esac')
    old = {"command": "old", "env": {"A": "1"}}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"sandboxd": old}}))
    assert "no room" in setup("claude-code", status=1)
    _, refused, restored = calls()
    assert (json.loads(refused[-1])["env"], json.loads(restored[-1])) == (old["env"], old)


def test_dsh_gets_the_plugin_in_its_profiles_once(home):
    assert "@deepseek-ai/dsh" in setup("dsh", status=1)
    profile = "$HOME/.dsh/profiles/$3"
    calls = recorder(
        home,
        "dsh",
        f"""/bin/mkdir -p {profile}/node_modules/{dsh.PACKAGE}
        if [ $4 = add ]; then echo '{{"dependencies": {{"{dsh.PACKAGE}": "'$5'"}}}}'; else echo {{}}; fi \\
            >{profile}/package.json""",
    )
    assert "dsh plugin --profile web add" in setup("dsh", "--print")
    assert "`pnpm` is not on PATH" in setup("dsh", status=1)
    recorder(home, "pnpm")
    assert "web, headless" in setup("dsh", "--profile", "mine", status=1)
    assert not (home / ".dsh").exists()
    (home / ".dsh/profiles/mine").mkdir(parents=True)
    (home / ".dsh/profiles/mine/package.json").write_text("{}")
    setup("dsh", "--profile", "mine")
    setup("dsh")
    setup("dsh")
    (archive,) = (home / ".dsh/sandboxd").iterdir()
    assert calls() == [
        ["plugin", "--profile", name, "add", f"file:{archive}"] for name in ("mine", "web", "headless")
    ]
    setup("dsh", "--remove", "--profile", "web")
    assert archive.exists()
    setup("dsh", "--remove")
    assert [call[2:4] for call in calls()[3:]] == [[name, "remove"] for name in ("web", "headless", "mine")]
    assert not archive.exists()


def test_the_packed_plugin_loads_and_knows_this_sandboxd(home, host):
    with tarfile.open(fileobj=io.BytesIO(dsh.pack())) as archive:
        for member in archive:
            (home / member.name.removeprefix("package/")).write_bytes(archive.extractfile(member).read())
    (home / "node_modules").symlink_to(ROOT / "integrations/dsh/node_modules")
    code = "await import('./index.js'); console.log(...(await import('./config.js')).resolveConfig().command)"
    assert host.run("node", "--input-type=module", "-e", code, env=node_env(host)).stdout.strip() == SANDBOXD
    assert (home / json.loads((home / "package.json").read_text())["dsh"]["bundle"]["patch"]).exists()
