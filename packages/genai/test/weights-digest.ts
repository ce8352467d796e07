import { concatBytes, type Model } from "@longspan/ir";

/** The SHA-256 of every byte of a graph's weights, in Node or a browser. */
export async function computeWeightsDigest({ graph }: Model): Promise<string> {
  const weights = await Promise.all(Array.from(graph.initializers.values(), ({ tensor }) => tensor.read()));
  return new Uint8Array(await crypto.subtle.digest("SHA-256", concatBytes(weights))).join();
}
