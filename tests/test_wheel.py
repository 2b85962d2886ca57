import subprocess
import sys
import sysconfig
import venv
from pathlib import Path


def test_the_wheel_installs_and_runs_from_another_folder(tmp_path, tiny):
    def call(*arguments):
        done = subprocess.run(
            list(map(str, arguments)), cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    call(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--no-build-isolation",
        Path(__file__).parents[1],
    )
    builder = venv.EnvBuilder()
    builder.create(tmp_path / "fresh")
    python = Path(builder.ensure_directories(tmp_path / "fresh").env_exe)
    call(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        next(tmp_path.glob("*.whl")),
    )
    # It borrows the dependencies. A folder that a .pth file names has its own .pth files ignored.
    packages = Path(call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert Path(call(python, "-c", "import adbench; print(adbench.__file__)")).is_relative_to(
        packages
    )
    assert "Report:" in call(python.with_name("adbench"), *tiny, "model=linear", "input_size=16")
