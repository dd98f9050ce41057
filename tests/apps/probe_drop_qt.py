#!/usr/bin/python3
"""probe_drop_qt.py FILE: a Qt window that takes dropped text, and appends it to FILE."""

import sys

from PyQt5.QtWidgets import QApplication, QLabel


class Basket(QLabel):
    def dragEnterEvent(self, event):
        event.acceptProposedAction()

    def dropEvent(self, event):
        with open(sys.argv[1], "a") as file:
            print(event.mimeData().text(), file=file)
        event.acceptProposedAction()


app = QApplication(["basket"])
basket = Basket("Drop here", windowTitle="Basket", acceptDrops=True)
basket.show()
app.exec()
