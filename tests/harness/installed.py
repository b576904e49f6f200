def check_installation(jobwatt, prefix):
    """Measures a command and draws its page, with nothing but this installation on the PATH."""
    script = "jobwatt run --name installed -- sleep 0.2 && jobwatt report --format html"
    result = jobwatt.shell(script, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert result.returncode == 0, result.stderr
    assert "installed finished" in result.stderr
    assert result.stdout.lower().startswith("<!doctype html>")
    assert "installed finished" in result.stdout
