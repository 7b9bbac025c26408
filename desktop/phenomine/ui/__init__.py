"""The window. Nothing outside this package imports Qt."""

import os

# pyqtgraph and qtawesome would otherwise pick whichever Qt binding they find first.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
os.environ["QT_API"] = "pyside6"
if windows := os.environ.get("WINDIR"):  # Qt finds no fonts there when it draws figures without a window
    os.environ.setdefault("QT_QPA_FONTDIR", rf"{windows}\Fonts")
