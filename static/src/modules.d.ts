declare module "htmx-ext-sse";

declare module "idiomorph" {
  interface Options {
    morphStyle: "innerHTML" | "outerHTML";
    ignoreActiveValue: boolean;
    callbacks: { beforeAttributeUpdated(name: string, element: Element): boolean };
  }
  export const Idiomorph: { morph(old: Node, replacement: Node, options: Options): void };
}
