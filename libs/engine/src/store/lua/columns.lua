-- Scripts read and write columns with `struct`, whose `s` is text ended by a NUL (see columns.ts).

local function unlessEmpty(column)
  return column ~= '' and column or nil
end

local function digitsOrEmpty(integer)
  return integer and digits(integer) or ''
end
