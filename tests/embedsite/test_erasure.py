from pathlib import Path


def test_a_word_that_is_deleted_or_edited_out_is_nowhere(site):
    site.env["PYTHONPATH"] = str(Path(__file__).parents[2])
    site.run("shell", "-c", "from tests.embedsite.erasure_scenario import main; main()")
