#!/usr/bin/python3
"""probe_dialog_tk.py FILE: a Tk dialog, which has no accessibility tree. Submit writes its answers to FILE."""

import json
import sys
import tkinter as tk
from pathlib import Path


def submit():
    Path(sys.argv[1]).write_text(json.dumps({"city": city.get(), "express": express.get()}))
    root.destroy()


def hold_menu(_press):
    held.geometry(f"+{title.winfo_rootx()}+{title.winfo_rooty() + title.winfo_height()}")
    held.deiconify()


def release_menu(release):
    if root.winfo_containing(release.x_root, release.y_root) is item:
        express.set(True)
    held.withdraw()


root = tk.Tk()
root.title("Delivery")
root.attributes("-type", "dialog")
city, express = tk.StringVar(value="Springfield"), tk.BooleanVar()
tk.Label(root, text="Destination").grid(row=0, column=0, padx=20, pady=15)
tk.Entry(root, textvariable=city).grid(row=0, column=1, padx=20)
tk.Checkbutton(root, text="Express shipping", variable=express).grid(row=1, column=1)
tk.Button(root, text="Cancel", command=root.destroy).grid(row=2, column=0, pady=15)
tk.Button(root, text="Submit", command=submit).grid(row=2, column=1)
bar, cities = tk.Menu(root), tk.Menu(root, tearoff=False)
recent = tk.Menu(bar, tearoff=False)
bar.add_cascade(label="Orders", menu=recent)
recent.add_cascade(label="Repeat", menu=cities)
cities.add_command(label="Lisbon...", command=lambda: city.set("Lisbon"))
root.config(menu=bar)
# A menu in the manner of Athena, which shows only while the button is down.
title, held = tk.Label(root, text="Priority"), tk.Toplevel(root)
title.grid(row=1, column=0)
title.bind("<ButtonPress>", hold_menu)
title.bind("<ButtonRelease>", release_menu)
held.overrideredirect(True)
held.withdraw()
item = tk.Label(held, text="Urgent", padx=20, pady=10)
item.pack()
root.mainloop()
