import { expect, test } from "vitest";
import { mentionOf } from "../../../src/features/fetch-page/mention.ts";

test.each([
  ["https://shop.example/a", "See https://shop.example/a."],
  ["https://shop.example/a", "[the shop](http://www.Shop.example/a/) is open"],
  ["https://www.shop.example/", "Is shop.example up?"],
  ["https://shop.example/a#data", '{"text":"Links:\\nshop.example/a\\n"}'],
  ["https://shop.example/a?b=1&c=2", '<a href="https://shop.example/a?b=1&amp;c=2#top">'],
  ["https://shop.example/b/../a", "Try https://shop.example/b/../a"],
  ["https://shop.example/?q=1", "shop.example?q=1"],
  ["https://wiki.example/Tree_(graph)", "(https://wiki.example/Tree_(graph))"],
  ["https://bücher.example/Küche", "请看https://bücher.example/Küche。谢谢"],
  ["http://[2001:db8::1]:81/a", "Next [http://[2001:db8::1]:81/a]"],
])("%s is held by %s", (address, text) => {
  expect(mentionOf(address)(text)).toBe(true);
});

test.each([
  ["https://shop.example/a?salary=9", "https://shop.example/a?salary="],
  ["https://shop.example/a", "https://shop.example/ab https://shop.example/a/b https://shop.example/a?b"],
  ["https://shop.example/aBc", "https://shop.example/abc"],
  ["https://9.shop.example/", "https://shop.example/"],
  ["https://hop.example/", "https://shop.example/ https://my.hop.example/"],
  ["https://shop.example/", "https://shop.example.test/ https://shop.example:81/ ada@shop.example"],
  ["https://shop.example:9/", "https://shop.example:90/ https://shop.example/"],
])("%s is not held by %s", (address, text) => {
  expect(mentionOf(address)(text)).toBe(false);
});
