"""Speaking cues through espeak-ng, on a thread of its own."""

import logging
import subprocess
from threading import Thread

log = logging.getLogger(__name__)

# No cue takes this long to say, so the sound device has hung.
LONGEST_S = 10


class Voice:
    def __init__(self) -> None:
        self._speaking: Thread | None = None

    def say(self, words: str) -> None:
        """Starts speaking and returns. If it is still speaking the words are dropped, as late advice may be wrong."""
        if self._speaking is None or not self._speaking.is_alive():
            self._speaking = Thread(target=_speak, args=[words], daemon=True, name="Voice")
            self._speaking.start()


def _speak(words: str) -> None:
    try:
        # In capitals, short words would be spelt out.
        subprocess.run(
            ["espeak-ng", "-v", "en", words.lower()],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LONGEST_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        log.warning("Cannot speak (%s). Install espeak-ng, and check the sound device.", error)
