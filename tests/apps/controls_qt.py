"""The form of controls_gtk.py in Qt. Usage: controls_qt.py 5|6 LOG."""

import importlib
import json
import signal
import sys

VERSION, LOG = sys.argv[1:3]
core = importlib.import_module(f"PyQt{VERSION}.QtCore")
widgets = importlib.import_module(f"PyQt{VERSION}.QtWidgets")


def log(what, value=True):
    with open(LOG, "a") as file:
        print(json.dumps([what, value]), file=file)


def box(layout, children):
    container = widgets.QWidget()
    container.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(widgets.QLabel(child) if isinstance(child, str) else child)
    return container


def row(*children):
    return box(widgets.QHBoxLayout(), children)


def column(*children):
    return box(widgets.QVBoxLayout(), children)


def button(label, handler=None):
    widget = widgets.QPushButton(label)
    widget.clicked.connect(lambda: (log("clicked", label), handler and handler()))
    return widget


def ask():
    widgets.QMessageBox.question(window, "Question", "Really?")
    log("answered")


def change(*_):
    status.setText("Changed")
    name.setText("behind your back")
    pin.setEchoMode(widgets.QLineEdit.EchoMode.Password)
    agree.setChecked(True)
    locked.setEnabled(True)
    doomed.parent().layout().addWidget(widgets.QPushButton("Newcomer"))
    doomed.deleteLater()
    core.QTimer.singleShot(20, lambda: log("changed"))


application = widgets.QApplication([f"controls-qt{VERSION}"])
window = widgets.QMainWindow(windowTitle="Controls")
file_menu = window.menuBar().addMenu("&File")
file_menu.addAction("Revert").triggered.connect(lambda: log("menu", "revert"))
file_menu.addMenu("Export").addAction("As PDF…").triggered.connect(lambda: log("menu", "pdf"))
name, secret = widgets.QLineEdit(), widgets.QLineEdit(echoMode=widgets.QLineEdit.EchoMode.Password)
name.textEdited.connect(lambda text: log("name", text))
name.returnPressed.connect(lambda: log("entered", name.text()))
secret.textEdited.connect(lambda text: log("secret", text))
notes = widgets.QTextEdit(maximumHeight=80)
notes.textChanged.connect(lambda: log("notes", notes.toPlainText()))
agree = widgets.QCheckBox("Agree")
agree.toggled.connect(lambda on: log("agree", on))
colour = widgets.QComboBox()
colour.addItems(["Red", "Green", "Blue"])
colour.textActivated.connect(lambda text: log("colour", text))
count = widgets.QSpinBox(maximum=50)
count.valueChanged.connect(lambda value: log("count", value))
volume = widgets.QSlider(core.Qt.Orientation.Horizontal, maximum=100)
volume.valueChanged.connect(lambda value: log("volume", value))
pin = widgets.QLineEdit("pin4711")
status = widgets.QLabel("Waiting")
locked = button("Locked")
locked.setEnabled(False)
doomed = button("Doomed")
pages = widgets.QTabWidget(maximumHeight=80)
pages.addTab(button("Front"), "First")
pages.addTab(button("Behind"), "Second")
items = widgets.QScrollArea(maximumHeight=120)
items.setWidget(column(*(button(f"Item {number}") for number in range(1, 61))))
window.setCentralWidget(
    column(
        row("Name", name, "Secret", secret),
        row("Notes", notes),
        row(agree, "Colour", colour, "Count", count),
        row("Volume", volume),
        row(button("Save"), button("Save all"), button("Twin"), button("Twin"), locked, doomed),
        row(pin, button("Ask", ask), status),
        pages,
        items,
    )
)
window.show()
# Python handles a signal only while it runs.
heartbeat = core.QTimer(interval=50, timeout=lambda: None)
heartbeat.start()
signal.signal(signal.SIGUSR1, change)
application.exec()
