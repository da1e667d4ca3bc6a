"""Regenerates the committed samples: python -m sample_traces"""

from pathlib import Path

from .catalogue import sample_files


def main() -> None:
    for name, text in sample_files().items():
        path = Path(__file__).parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        print(f"{path.write_bytes(text.encode()):>9,} bytes  {name}")


if __name__ == "__main__":
    main()
