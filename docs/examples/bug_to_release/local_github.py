"""A stand-in for the parts of GitHub's REST API that remit uses, over a real bare repository."""

from urllib.parse import parse_qsl, urlencode, urlsplit

from json_server import JsonServer

NOW = "2025-01-01T00:00:00Z"


def check_run(name, conclusion):
    status = "completed" if conclusion else "in_progress"
    run = {"id": 1, "app": {"id": 1}, "name": name, "status": status}
    return run | {"conclusion": conclusion, "completed_at": conclusion and NOW}


def review(login, state, commit, association="MEMBER"):
    return {"user": {"login": login}, "state": state, "commit_id": commit, "author_association": association}


class LocalGitHub(JsonServer):
    """It runs no CI and has no people: unless told otherwise, `ci` passes and a reviewer approves."""

    def __init__(self, git, token):
        self.git, self.token = git, token
        self.pulls = []
        self.check_runs = lambda commit: [check_run("ci", "success")]
        self.statuses = lambda commit: []
        self.reviews = lambda commit: [review("reviewer", "APPROVED", commit)]

    def answer(self, method, path, headers, body):
        if headers.get("Authorization") != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}, {}
        url = urlsplit(path)
        query = dict(parse_qsl(url.query))
        match method, *url.path.removeprefix("/repos/example/shop/").split("/"):
            case "GET", "pulls":
                found = [self.pull(each["number"]) for each in reversed(self.pulls)]
                found = [each for each in found if query.get("state", "open") in ("all", each["state"])]
                found = [each for each in found if query.get("head") in (None, f"example:{each['head']['ref']}")]
                return self.page(url, [each for each in found if query.get("base") in (None, each["base"]["ref"])])
            case "POST", "pulls":
                return self.create(body)
            case _, "pulls", number, *_ if not 0 < int(number) <= len(self.pulls):
                pass
            case "GET", "pulls", number:
                return 200, self.pull(int(number)), {}
            case "PATCH", "pulls", number:
                self.pull(int(number)).update(body)
                return 200, self.pull(int(number)), {}
            case "PUT", "pulls", number, "merge":
                return self.merge(self.pull(int(number)), body)
            case "GET", "pulls", number, "reviews":
                return self.page(url, self.reviews(self.pull(int(number))["head"]["sha"]))
            case "GET", "commits", commit, "check-runs":
                return self.page(url, self.check_runs(commit), "check_runs")
            case "GET", "commits", commit, "status":
                return self.page(url, self.statuses(commit), "statuses")
        return 404, {"message": "Not Found"}, {}

    def page(self, url, items, field=None):
        query = dict(parse_qsl(url.query))
        number, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), 100)
        shown = items[(number - 1) * size : number * size]
        pages = {"prev": number - 1} if number > 1 else {}
        pages |= {"next": number + 1, "last": -(-len(items) // size)} if number * size < len(items) else {}
        links = [f'<{self.url}{url.path}?{urlencode(query | {"page": n})}>; rel="{rel}"' for rel, n in pages.items()]
        body = {"total_count": len(items), field: shown} if field else shown
        return 200, body, {"Link": ", ".join(links)} if links else {}

    def pull(self, number):
        """An open one follows its branch, and counts as merged once its base has its commits."""
        pull = self.pulls[number - 1]
        if pull["state"] == "open":
            pull["head"]["sha"] = head = self.git("rev-parse", f"refs/heads/{pull['head']['ref']}")
            if not self.git("rev-list", f"{pull['base']['ref']}..{head}"):
                pull.update(state="closed", merged_at=NOW, merge_commit_sha=head)
        return pull

    def create(self, body):
        head, base, number = body["head"], body["base"], len(self.pulls) + 1
        between = [each for each in self.pulls if (each["head"]["ref"], each["base"]["ref"]) == (head, base)]
        if any(self.pull(each["number"])["state"] == "open" for each in between):
            return 422, {"message": "Validation Failed", "errors": [{"message": "A pull request already exists"}]}, {}
        if not self.git("rev-list", f"{base}..{head}"):
            return 422, {"message": "Validation Failed", "errors": [{"message": "No commits between them"}]}, {}
        pull = body | {"number": number, "html_url": f"{self.url}/example/shop/pull/{number}", "state": "open"}
        pull |= {"head": {"ref": head}, "base": {"ref": base}, "merged_at": None, "merge_commit_sha": "f" * 40}
        self.pulls.append({"draft": False} | pull)
        return 201, self.pull(number), {}

    def merge(self, pull, body):
        head, base = pull["head"]["sha"], self.git("rev-parse", pull["base"]["ref"])
        if body.get("sha", head) != head:
            return 409, {"message": "Head branch was modified."}, {}
        tree, *conflicts = self.git("merge-tree", "--write-tree", base, head, check=False).splitlines()
        if pull["state"] != "open" or pull["draft"] or conflicts:
            return 405, {"message": "Pull Request is not mergeable"}, {}
        parents = ["-p", base, *["-p", head] * (body.get("merge_method", "merge") == "merge")]
        commit = self.git("commit-tree", *parents, "-m", f"Merge pull request #{pull['number']}", tree)
        self.git("update-ref", f"refs/heads/{pull['base']['ref']}", commit, base)
        pull.update(state="closed", merged_at=NOW, merge_commit_sha=commit)
        return 200, {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}, {}
