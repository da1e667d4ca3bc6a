"""Alerts on live traces: judging the rules, and delivering what fires."""
