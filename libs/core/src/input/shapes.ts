/** One form of a flat object: it has `Tag`, may have `Optional`, and lacks the rest. Any field can still be read. */
export type Variant<Fields, Tag extends keyof Fields, Optional extends keyof Fields = never> = {
  [Field in Tag]-?: NonNullable<Fields[Field]>;
} & Pick<Fields, Optional> & { [Field in Exclude<keyof Fields, Tag | Optional>]?: undefined };

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
type FieldOf<Union, Key> = Union extends unknown ? Union[Key & keyof Union] : never;

/**
 * Refuses, at any depth, a field of `Given` that `Shape` lacks. TypeScript does that by itself only for an argument
 * whose type it does not infer.
 */
export type Exact<Given, Shape> = [Given] extends [Known<Given, Shape>]
  ? Given
  : NoInfer<Known<Given, Shape>>;

type Known<Given, Shape> = unknown extends Shape
  ? Given
  : Given extends ((...args: never) => unknown) | { _zod: unknown }
    ? Given
    : Given extends readonly unknown[]
      ? { [Index in keyof Given]: Known<Given[Index], Extract<Shape, readonly unknown[]>[number]> }
      : Given extends object
        ? {
            [Key in keyof Given]: Key extends KeysOf<Extract<Shape, object>>
              ? Known<Given[Key], FieldOf<Extract<Shape, object>, Key>>
              : never;
          }
        : Given;

type Json = string | number | boolean | null | Json[] | { [name: string]: Json };

/** What a value is once it has been through JSON. */
export type AsJson<Value> = unknown extends Value
  ? Value
  : Value extends Json
    ? Value
    : Value extends { toJSON(): infer Shown }
      ? Shown
      : Value extends undefined | void
        ? null
        : Value extends readonly (infer Item)[]
          ? number extends Value['length']
            ? AsJson<Item>[]
            : { [Index in keyof Value]: AsJson<Value[Index]> }
          : Value extends object
            ? { [Key in keyof Value]: FieldAsJson<Value[Key]> }
            : Value;

/** JSON leaves out a field that is undefined, where elsewhere it writes null. */
type FieldAsJson<Value> = Value extends undefined ? Value : AsJson<Value>;
