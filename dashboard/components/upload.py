"""Loading files from the page: those that are dropped on it, and a coding agent's usual folder."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from burnline.present.phrases import plural
from burnline.present.tables import Link
from burnline.progress import Progress
from dashboard.components import context
from ingest.formats import usual_folders

if TYPE_CHECKING:
    from ingest.load.paths import Loaded
    from ingest.sources.inputs import Input


def offer_to_load(heading: DeltaGenerator) -> None:
    """In full while the store is empty, and afterwards behind a button in the heading."""
    is_empty = context.store().is_samples
    if not context.may_edit():
        if is_empty:
            st.info("Nothing has been sent to this server yet, so these traces are synthetic samples.")
        return
    if is_empty:
        st.info("Your store is empty, so the traces below are synthetic samples. Load your own to replace them.")
    with st.container() if is_empty else heading.popover("Load more", icon=":material/upload:", key="load_more"):
        folder = _chosen_folder()
        files = st.file_uploader(
            "Drop a transcript, a Console download, a run log, OpenTelemetry spans or a bill here. "
            "Drop files that belong together at once.",
            accept_multiple_files=True,
            key=f"drop_{st.session_state.setdefault('drops', 0)}",
        )
    _show_messages()
    if folder:
        from ingest.load.paths import load_paths

        _report(load_paths(context.store().to_load(), [folder], progress=_progress_bar()))
    elif files:
        _load(_inputs(files))


def _chosen_folder() -> Path | None:
    """Nothing in a folder is read before the click. A server's own folders are no business of its users."""
    if context.viewer() or st.get_option("server.address") not in ("127.0.0.1", "localhost", "::1"):
        return None
    chosen = None
    with st.container(horizontal=True):
        for agent, folder in usual_folders():
            where = f"~/{folder.relative_to(home).as_posix()}" if folder.is_relative_to(home := Path.home()) else folder
            label = context.plain(f"Load my {agent} sessions from {where}")
            if st.button(label, type="primary", icon=":material/folder_open:"):
                chosen = folder
    return chosen


def _show_messages() -> None:
    # What asks for a decision stays until it is made, even on a page that is drawn again each second.
    bills, messages = st.session_state.get("bills_in_question"), st.session_state.get("drop_messages", [])
    st.session_state["drop_messages"] = messages if bills else []
    for level, sentence in messages:
        if level == "settings":
            st.code(sentence, "toml")
        else:
            getattr(st, level)(context.plain(re.sub(r"upload-\w{8}/", "", sentence)))
    if bills:
        with st.container(horizontal=True):
            if st.button("Keep the stored figures"):
                st.session_state.update(bills_in_question=None, drop_messages=[])
                st.rerun()
            if st.button("Replace the stored figures"):
                _load(bills, replace_bill=True)


def _inputs(files: list[UploadedFile]) -> "list[Input]":
    from ingest.sources.inputs import Input

    # Each drop is a folder of its own, named after its content so that a second drop changes nothing.
    digest = hashlib.sha256(b"".join(hashlib.sha256(file.getvalue()).digest() for file in files)).hexdigest()[:8]
    names = [file.name for file in files]
    return [
        Input.of_bytes(f"upload-{digest}/{f'{n}-' if names.count(file.name) > 1 else ''}{file.name}", file.getvalue())
        for n, file in enumerate(files, 1)
    ]


def _progress_bar() -> Progress:
    bar = st.progress(0.0, "Reading")

    def show(stage: str, done: int, total: int) -> None:
        bar.progress(done / max(total, 1), stage)

    return show


def _load(inputs: "list[Input]", replace_bill: bool = False) -> None:
    from ingest.bills.console import is_a_bill
    from ingest.load.paths import load_inputs

    loaded = load_inputs(context.store().to_load(), inputs, progress=_progress_bar(), replace_bill=replace_bill)
    # All of the drop's bills, since a file of one workspace would otherwise replace the others.
    _report(loaded, list(filter(is_a_bill, inputs)) if loaded.bills_kept_from and not replace_bill else None)


def _report(loaded: "Loaded", bills: "list[Input] | None" = None) -> None:
    messages = [("error", sentence) for sentence in loaded.failures] + [("warning", each) for each in loaded.warnings]
    messages += [("success", f"{sentence} The bill is in Review, under Finance.") for sentence in loaded.bills]
    if problems := loaded.problem_sentences():
        messages.append(("warning", f"{problems[0]}. {problems[-1]}"))
    messages += [each for pair in loaded.advice for each in zip(("info", "settings"), pair, strict=True)]
    if len(loaded.trace_ids) == 1 and not messages:
        context.request(Link("budget", {"trace": loaded.trace_ids[0]}))
    elif loaded.trace_ids:
        messages.insert(0, ("success", f"Loaded {plural(len(loaded.trace_ids), 'trace')}."))
    st.session_state.update(drops=st.session_state["drops"] + 1, drop_messages=messages, bills_in_question=bills)
    st.rerun()
