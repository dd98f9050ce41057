// A DeepSeek Harness plugin that gives each root session a sandboxd desktop. It imports nothing from the harness.

import { unlessAborted } from './abort.js'
import { resolveConfig } from './config.js'
import { Desktops } from './desktops.js'
import { Lineage } from './lineage.js'
import { Mount } from './mount.js'

export const name = 'sandboxd'
export const inject = ['agents', 'systemPrompt', 'tools']

const DEFAULT_LINGER_MS = 10_000

// What one instance of the plugin leaves to the next, also when this module has been imported anew.
const sharedByHarness = (globalThis[Symbol.for('sandboxd/dsh-plugin')] ??= new WeakMap())

export async function apply(ctx, given) {
  const config = resolveConfig(given)
  if (!sharedByHarness.has(ctx.root)) {
    sharedByHarness.set(ctx.root, { desktops: new Desktops(), lineage: new Lineage() })
  }
  const shared = sharedByHarness.get(ctx.root)
  const mount = new Mount(ctx, config, shared)

  ctx.effect(() => {
    // A reload may start the new instance before the old one has gone.
    shared.mount?.close()
    shared.mount = mount
    clearTimeout(shared.abandon)
    return () => {
      mount.close()
      if (shared.mount !== mount) return
      // Only time tells a reload from a removal.
      const { logger } = ctx.root
      const releaseAll = () => shared.desktops.releaseAll().catch((error) => logger.error(error))
      shared.abandon = setTimeout(releaseAll, Math.max(config.lingerMs ?? DEFAULT_LINGER_MS, 1000)).unref()
    }
  })
  const loaded = mount.load()
  // The web profile takes prompts while plugins still load, and the harness does not wait for `agent/created`.
  const awaitTools = async (_, context, next) => {
    if (!mount.loading) return next()
    await unlessAborted(context.signal, () => mount.loading)
    return ctx.systemPrompt.assemble(context)
  }
  ctx.on('system-prompt/assemble', awaitTools, { prepend: true })
  ctx.on('agent/created', ({ agent }) => {
    mount.review(agent)
    mount.load()
  })
  ctx.on('agent/disposed', ({ agent }) => mount.forget(agent))
  // The payload's spelling of the workspace may differ from a session's, so ask about every session.
  ctx.on('mcp-workspace/changed', () => mount.reviewAll())
  await ctx.inject(['mcpWorkspace'], (policyCtx) => {
    policyCtx.effect(() => {
      mount.follow(policyCtx.mcpWorkspace)
      return () => mount.follow(undefined)
    })
  })
  await loaded
}
