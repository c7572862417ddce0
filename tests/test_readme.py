import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_curl_calls_reach_a_prediction(server):
    script = re.search(r"```bash\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert script.count("http://") == script.count("http://127.0.0.1:8000") == 1
    script = "export no_proxy='*'\n" + script.replace("http://127.0.0.1:8000", server.url)
    reply = json.loads(subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], cwd=ROOT))
    assert (reply["labels"], reply["calibrated"]) == (["yes"], True)


def test_links_between_the_pages_resolve():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
