"""Made-up wheels, with just what a version of the software is checked for."""

import zipfile


def write_wheel(folder, name, content=b"", requires=()):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / name, "w") as wheel:
        wheel.writestr(zipfile.ZipInfo("x.dist-info/METADATA"), "".join(f"Requires-Dist: {one}\n" for one in requires))
        wheel.writestr(zipfile.ZipInfo("edge/software/__init__.py"), content)


def write_wheels(folder, version="9.0", content=b""):
    write_wheel(folder, f"softpedal-{version}-py3-none-any.whl", content, ["lib>=1; python_version >= '3.11'"])
    for name in ("pip", "lib"):
        write_wheel(folder, f"{name}-1-py3-none-any.whl", name)
    return folder
