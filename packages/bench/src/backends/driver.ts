/** Loads the Vulkan loader for the driver that the harness chose. The baseline then opens the driver itself. */
export async function loadDriver(): Promise<void> {
  const { activateDriver } = await import("@longspan/runtime/node");
  if (process.env.VK_ICD_FILENAMES) activateDriver(process.env.VK_ICD_FILENAMES);
}
