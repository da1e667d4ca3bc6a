"""Setting a plan in the settings file. The rest of the file stays as it was written, comments included."""

import os
import shutil
from codecs import BOM_UTF8
from pathlib import Path

import tomlkit

from burnline.errors import BurnlineError
from burnline.settings import ReviewSettings
from burnline.settings.tables import Plan


def set_plan(path: Path, plan: Plan) -> None:
    """In place of the plan for the same period, team and agent, if there is one. An amount of 0 removes that."""
    known = [(each.period, each.filters) for each in ReviewSettings.read(path).plans]
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        written = path.read_bytes() if path.exists() else b""
        settings = tomlkit.parse(written.decode("utf-8-sig"))
        usd = int(plan.usd) if plan.usd == int(plan.usd) else float(plan.usd)
        if (plan.period, plan.filters) in known:
            at = known.index((plan.period, plan.filters))
            if usd:
                settings["plan"][at]["usd"] = usd
            else:
                del settings["plan"][at]
        elif usd:
            settings.setdefault("plan", tomlkit.aot()).append({"period": plan.period, "usd": usd, **dict(plan.filters)})
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft.touch(0o600)  # an alert's address may hold a secret
        draft.write_bytes(BOM_UTF8 * written.startswith(BOM_UTF8) + tomlkit.dumps(settings).encode())
        ReviewSettings.read(draft)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise BurnlineError(f"The settings file {path} cannot be written: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
