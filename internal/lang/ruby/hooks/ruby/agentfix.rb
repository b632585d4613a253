# Loaded into every Ruby process. It requires no library, since Bundler has yet to choose their versions.
module Agentfix
  HOOKS = File.dirname(__dir__)
  RUNNERS = { 'Minitest' => 'minitest', 'RSpec::Core::Runner' => 'rspec', 'Test::Unit::AutoRunner' => 'test_unit' }.freeze
  TEST_FILE = %r{(?:_test|_spec|/(?:test|spec|tc)_(?!helper)[^/]*)\.rb\z}.freeze

  class << self
    # records is nil unless this process has the right to report.
    def records
      @records ||= (Records.new if ENV['AGENTFIX_REPORT'] == HOOKS)
    end

    # A runner is hooked once the code that defines it has been read.
    def watch_for_runners
      name_of = Module.instance_method(:name)
      @hooked = []
      TracePoint.new(:end) do |point|
        runner = RUNNERS[name_of.bind(point.self).call]
        next if !runner || @hooked.include?(runner) || runner == 'minitest' && !point.self.const_defined?(:Test, false)

        @hooked << runner
        require "#{HOOKS}/ruby/#{runner}_hooks.rb"
      end.enable
    end

    # load_failed reports a test file that raised an error, unless it may be a plain script with no runner.
    def load_failed(file, error)
      return false unless file =~ TEST_FILE && File.file?(file) && !error.is_a?(SystemExit) && !error.is_a?(SignalException)
      return false unless (!@hooked.empty? || $PROGRAM_NAME.end_with?('rake_test_loader.rb')) && records

      warn "agentfix: #{file} could not be loaded: #{describe(error)}"
      records.add(Case.new(file, [], file, []), 'broken', describe(error))
      true
    end

    def describe(error)
      ["#{error.class}: #{error.message}", *error.backtrace.to_a.reject { |line| line.start_with?(HOOKS) }.first(30)].join("\n")
    end

    # without_exit turns a test's exit into its failure.
    def without_exit
      yield
    rescue SystemExit => e
      raise RuntimeError, "The test ended its process with status #{e.status}.", e.backtrace
    end
  end

  # Loading lets the other test files load after one has failed to.
  module Loading
    private

    def require(name)
      super
    rescue ScriptError, StandardError => e
      raise unless Agentfix.load_failed(File.expand_path(name.to_s.sub(/(\.rb)?\z/, '.rb')), e)
    end
  end

  if ENV['AGENTFIX_REPORT'] == HOOKS
    require "#{HOOKS}/ruby/records.rb"
    watch_for_runners
    TOPLEVEL_BINDING.receiver.singleton_class.prepend(Loading)
    at_exit { exit records.mask(1) if $! && load_failed(File.expand_path($PROGRAM_NAME), $!) }
  end
end
