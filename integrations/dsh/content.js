// Turns an MCP result into what the calling agent's model can take.

const text = (value) => ({ type: 'text', text: value })

export async function modelContent(ctx, exec, result) {
  if (result.isError) throw new Error(result.content.flatMap((block) => block.text ?? []).join('\n'))
  const blocks = []
  for (const block of result.content) {
    const next = block.type === 'image' ? await image(ctx, exec, block) : text(block.text ?? `[${block.type}]`)
    // Adapters join text blocks with nothing between them.
    if (next.type === 'text' && blocks.at(-1)?.type === 'text') blocks.at(-1).text += `\n${next.text}`
    else blocks.push(next)
  }
  return blocks
}

/** Never throws: the action has happened, and the model must hear of it. */
async function image(ctx, { agent, signal }, block) {
  try {
    const { provider, model } = { ...agent.options, ...agent.session.requestHeader()?.config }
    const { inputModalities } = await ctx.get('llm').resolveModelInfo(provider, model, signal)
    if (!inputModalities?.includes('image')) throw new Error(`the model ${model} takes only text`)
    const store = ctx.get('attachments')
    if (!store) throw new Error('the harness has no store for attachments')
    const [attachment] = await store.saveImages([{ data: Buffer.from(block.data, 'base64'), mediaType: block.mimeType }])
    return { type: 'image', attachment }
  } catch (error) {
    return text(`[An image was left out: ${error.message}. Read the screen with get_ui_tree or get_screen_text.]`)
  }
}
