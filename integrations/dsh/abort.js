/** Waits for `work()` until the signal aborts. The work itself goes on, as others may be waiting for it too. */
export function unlessAborted(signal, work) {
  signal?.throwIfAborted()
  return new Promise((resolve, reject) => {
    const onAbort = () => reject(signal.reason)
    signal?.addEventListener('abort', onAbort)
    work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener('abort', onAbort))
  })
}
