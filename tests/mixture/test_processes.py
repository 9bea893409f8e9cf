"""Threads, forks and installs do not change the result."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import unmix
from unmix.datasets import make_mixture

X = make_mixture(120_000, 6, 7, separation=4).X


def means(X=X):
    return unmix.GaussianMixture(7).fit(X).means_


def test_thread_count_and_memory_order():
    expected = means()
    for threads in (1, 3):
        with threadpool_limits(threads):
            np.testing.assert_array_equal(means(), expected)
    np.testing.assert_array_equal(means(np.asfortranarray(X)), expected)


def test_fits_in_several_threads_at_once():
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(means, [X] * 3):
            np.testing.assert_array_equal(found, means())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fit_after_fork():
    expected, context = means(), multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(means()), daemon=True)
    child.start()
    np.testing.assert_array_equal(queue.get(timeout=120), expected)
    child.join()


def test_an_install_with_nowhere_to_cache(tmp_path):
    # Files stand where the cache folders would go, which stops even the superuser.
    package, blocked = tmp_path / "unmix", tmp_path / "home"
    source = Path(unmix.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [blocked, *(init.parent / "__pycache__" for init in package.rglob("__init__.py"))]:
        path.touch()
    np.save(tmp_path / "X.npy", X)
    script = (
        "import numpy, unmix; print(unmix.__file__);"
        "numpy.save('means', unmix.GaussianMixture(7).fit(numpy.load('X.npy')).means_)"
    )
    env = os.environ | {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.stderr == ""
    assert Path(done.stdout.strip()).parent.samefile(package)
    assert not list(tmp_path.rglob("*.nbi"))
    np.testing.assert_array_equal(np.load(tmp_path / "means.npy"), means())


def test_the_kernel_on_a_processor_without_wide_vectors(tmp_path):
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [
        Path(__file__).with_name("test_passes.py"),
        Path(__file__).parents[1] / "core/test_simd.py",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *tests], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
