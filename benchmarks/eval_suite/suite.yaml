# Six tiny tasks, easiest first, for a model that needs no key. See docs/how-to/evaluate.md.
arms:
  one:
    models: [&model local/HuggingFaceTB/SmolLM2-360M-Instruct]
  five:
    models: [*model, *model, *model, *model, *model]
    judge: *model

tasks:
  perimeter:
    task: perimeter in shapes.py is wrong. It should be twice the sum of the width and the height. Fix it.
    files:
      shapes.py: |
        def perimeter(width, height):
            return width + height
    verify: python3 -c "from shapes import perimeter; assert perimeter(1, 2) == 6"
    hidden: &hidden
      check: python3 hidden.py
      files:
        hidden.py: |
          from shapes import perimeter
          assert [perimeter(3, 4), perimeter(0, 5), perimeter(0.5, 1)] == [14, 10, 3]

  mean:
    task: mean in stats.py crashes on an empty list. It should return 0 for one. Fix it.
    files:
      stats.py: |
        def mean(numbers):
            return sum(numbers) / len(numbers)
    verify: python3 -c "from stats import mean; assert mean([]) == 0"
    hidden:
      <<: *hidden
      files:
        hidden.py: |
          from stats import mean
          assert [mean([]), mean([1, 2]), mean([-4])] == [0, 1.5, -4]

  clamp:
    task: clamp in limits.py should return low if value is below low, high if it is above high, and otherwise value. Fix it.
    files:
      limits.py: |
        def clamp(value, low, high):
            return value
    verify: python3 -c "from limits import clamp; assert clamp(9, 0, 5) == 5"
    hidden:
      <<: *hidden
      files:
        hidden.py: |
          from limits import clamp
          assert [clamp(value, 2, 5) for value in (-1, 2, 3, 5, 9)] == [2, 2, 3, 5, 5]

  vowels:
    task: count_vowels in letters.py should count the vowels in the text, in upper or lower case. Fix it.
    files:
      letters.py: |
        def count_vowels(text):
            return 0
    verify: python3 -c "from letters import count_vowels; assert count_vowels('banana') == 3"
    hidden:
      <<: *hidden
      files:
        hidden.py: |
          from letters import count_vowels
          assert [count_vowels(text) for text in ("", "Apple", "QUEUE", "brr")] == [0, 2, 4, 0]

  unique:
    task: unique in lists.py should return the items without repeats, in the order they first appear. Fix it.
    files:
      lists.py: |
        def unique(items):
            return items
    verify: python3 -c "from lists import unique; assert unique([1, 1, 2]) == [1, 2]"
    hidden:
      <<: *hidden
      files:
        hidden.py: |
          from lists import unique
          assert [unique([3, 1, 3, 2, 1]), unique([])] == [[3, 1, 2], []]

  leap-year:
    task: is_leap in years.py gets years such as 1900 wrong. Make it follow the Gregorian calendar.
    files:
      years.py: |
        def is_leap(year):
            return year % 4 == 0
    verify: python3 -c "from years import is_leap; assert is_leap(2024) and not is_leap(1900)"
    hidden:
      <<: *hidden
      files:
        hidden.py: |
          from years import is_leap
          assert [year for year in (1900, 2000, 2023, 2024, 2100, 2400) if is_leap(year)] == [2000, 2024, 2400]
