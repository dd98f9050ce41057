- insert:
    - id: sandboxd
      name: dsh-plugin-sandboxd
