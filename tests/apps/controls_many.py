"""More children than a reply can hold. Usage: controls_many.py model|rows COUNT LOG.

`model` is a Qt list that only claims its rows; `rows` are real ones in GTK 3.
The name of what is clicked is written to LOG.
"""

import sys
from pathlib import Path

KIND, COUNT, LOG = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])


def show_model():
    from PyQt6 import QtCore, QtWidgets

    class Model(QtCore.QAbstractListModel):
        def rowCount(self, _=None):
            return COUNT

        def data(self, index, role):
            return f"Row {index.row() + 1}" if role == QtCore.Qt.ItemDataRole.DisplayRole else None

    application = QtWidgets.QApplication(["many"])
    view, model = QtWidgets.QTableView(windowTitle="Many"), Model()
    view.setModel(model)
    view.clicked.connect(lambda index: LOG.write_text(index.data()))
    view.show()
    application.exec()


def show_rows():
    import gi

    gi.require_version("Gtk", "3.0")
    from gi.repository import Gtk

    store = Gtk.ListStore(str, str)
    for number in range(1, COUNT + 1):
        store.append([f"Row {number}", "with a remark that is as long as a subject line tends to be"])
    content = Gtk.TreeView(model=store, activate_on_single_click=True)
    for index, title in enumerate(("Name", "Remark")):
        content.append_column(Gtk.TreeViewColumn(title, Gtk.CellRendererText(), text=index))
    content.connect("row-activated", lambda _, path, column: LOG.write_text(store[path][0]))
    window = Gtk.Window(title="Many", child=Gtk.ScrolledWindow(child=content))
    window.show_all()
    Gtk.main()


show_model() if KIND == "model" else show_rows()
