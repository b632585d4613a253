module Agentfix
  Case = Struct.new(:id, :name, :path, :place) do
    def self.named(path, name, place, separator)
      new("#{path}::#{name.join(separator)}", name, path, place)
    end
  end

  # Records writes one line of JSON for each result. Making one turns the hooks off for the programs that tests start.
  class Records
    def initialize
      ENV.delete('AGENTFIX_REPORT')
      ::Bundler::ORIGINAL_ENV.delete('AGENTFIX_REPORT') if defined?(::Bundler::ORIGINAL_ENV) && !::Bundler::ORIGINAL_ENV.frozen?
      name = "records.#{Process.pid}.#{Random.new.rand(1 << 30)}"
      # Opened once, because tests replace the file system with mocks.
      @journal, @file = ['journal', "out/#{name}"].map { |path| File.open("#{HOOKS}/#{path}", 'ab').tap { |file| file.sync = true } }
      @journal.write("run #{name}\n")
      @files, @names = %w[only ruby-names].map { |list| File.binread("#{HOOKS}/#{list}").split("\n") }
      # Any test may use a helper.
      @files = [] if @files.any? { |file| File.basename(file).include?('helper') }
      @red = false
    end

    def chosen?(test)
      (@files.empty? || @files.include?(test.path.b)) && (@names.empty? || @names.include?(text(test.name.last).tr("\n", ' ').b))
    end

    def add(test, outcome, message = '')
      @red ||= %w[failed broken].include?(outcome)
      @file.write(%({"id":#{json(test.id)},"name":[#{test.name.map { |part| json(part) }.join(',')}],"path":#{json(test.path)},) +
                  %("outcome":"#{outcome}","message":#{json(message)},"place":[#{test.place.join(',')}]}\n))
    end

    # around goes around a runner's tests, so that it shows if they never come to their end.
    def around(runner)
      rest = Case.new("the rest of #{runner}'s tests", [], '', [])
      add(rest, 'opened')
      yield.tap { add(rest, 'closed') }
    end

    # mask returns the status to exit with. Failing tests are kept from the wrapper, so that it goes on.
    def mask(status)
      return status if status.zero? || !@red

      @journal.write("masked #{status}\n")
      0
    end

    private

    def text(value)
      value.to_s.dup.force_encoding('UTF-8').scrub
    end

    def json(value)
      %("#{text(value).gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}")
    end
  end
end
