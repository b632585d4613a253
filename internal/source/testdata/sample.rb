# frozen_string_literal: true
=begin
PROSE
=end
LIMIT = 3 # PROSE
def hit_endless(a) = -a
def hit_one_liner; 4 / 2; end
class Box
  def self.hit_bare a,
      b = 2
    <<~TEXT + "#{"#"} kept" + %w[# kept].join
      # kept
      def not_a_function
    TEXT
  rescue StandardError
    nil
  end

  def hit_question?(a) # PROSE
    a =~ /# kept'/
  end

  def miss_setter=(a)
  end
end
p hit_endless(1), hit_one_liner, Box.hit_bare(1), Box.new.hit_question?("a"), "".frozen?, ?#
