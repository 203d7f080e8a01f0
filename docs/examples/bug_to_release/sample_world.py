"""Set up, in one folder, all that a team would have: a remote, GitHub, two running services and remit.toml."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from string import Template

from hosting import Hosting
from local_github import LocalGitHub

HERE = Path(__file__).parent
TOKEN = "not-a-real-token"
_GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class World(ExitStack):
    def __init__(self, folder, github=LocalGitHub, hosting=Hosting):
        super().__init__()
        self.folder = folder
        (folder / "images").mkdir(parents=True)
        shutil.copy(HERE / "ops.py", folder)
        shutil.copytree(HERE / "shop", folder / "shop", ignore=shutil.ignore_patterns("__pycache__"))
        self.git("init", "--bare", "--initial-branch=main", "--template=")
        self.git("--work-tree=shop", "add", ".")
        self.git("--work-tree=shop", "commit", "-m", "Open the shop")
        self.git("branch", "feature/uat3-base")
        self.github = self.enter_context(github(self.git, TOKEN))
        self.hosting = self.enter_context(hosting(folder))
        places = {name.upper(): url for name, url in self.hosting.urls.items()}
        places |= {"PYTHON": sys.executable, "GITHUB": self.github.url, "HOSTING_PORT": self.hosting.port}
        self.config = folder / "remit.toml"
        self.config.write_text(Template((HERE / "remit.toml").read_text()).safe_substitute(places))

    def open_shop(self):
        """Have UAT and production run what main holds."""
        commit = self.git("rev-parse", "main")
        env = {"REMIT_COMMIT": commit, "REMIT_VERSION": "v1.0.0"}
        subprocess.run([sys.executable, "-S", "../ops.py", "build"], cwd=self.folder / "shop", env=env, check=True)
        for name in self.hosting.urls:
            self.hosting.restart(name, commit, "v1.0.0")

    def git(self, *arguments, check=True):
        """On the remote."""
        argv = ["git", "--git-dir=shop.git", "-c", "user.name=shop", "-c", "user.email=shop@example.com", *arguments]
        done = subprocess.run(argv, cwd=self.folder, env=_GIT_ENV, check=check, capture_output=True, text=True)
        return done.stdout.strip()
