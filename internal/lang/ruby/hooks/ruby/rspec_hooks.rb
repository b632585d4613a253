module Agentfix
  module RSpecHooks
    # Listener takes the notifications of the outermost run.
    class Listener
      def initialize(records)
        @records = records
        @cases = {}.compare_by_identity
        @sources = Hash.new { |lines, file| lines[file] = File.file?(file) ? File.readlines(file, encoding: 'UTF-8') : [] }
      end

      # choose names the examples before any has run, and drops those that were not chosen.
      def choose(world)
        world.example_groups.flat_map(&:descendants).each do |group|
          world.filtered_examples[group].select! { |example| @records.chosen?(case_of(example)) }
        end
      end

      def example_started(notification)
        @records.add(case_of(notification.example), 'started')
      end

      def example_finished(notification)
        example = notification.example
        result = example.execution_result
        outcome = { passed: 'passed', pending: 'skipped' }.fetch(result.status, 'failed')
        @records.add(case_of(example), outcome, result.exception ? Agentfix.describe(result.exception) : result.pending_message)
      end

      private

      def case_of(example)
        @cases[example] ||= begin
          data = example.metadata
          groups = example.example_group.parent_groups.reverse.map(&:description)
          # An example with no description gets one only by running, and a different one when it fails.
          title = data[:description].to_s.empty? ? @sources[data[:absolute_file_path]][data[:line_number] - 1].to_s.scrub.strip : data[:description]
          Case.named(File.expand_path(data[:rerun_file_path]), groups + [title], data[:scoped_id].split(':').map(&:to_i), ' ')
        end
      end
    end

    module Runner
      def run(*)
        return super if RSpecHooks.runner || !(records = Agentfix.records)

        RSpecHooks.runner = self
        configuration.singleton_class.prepend(Loading)
        configuration.backtrace_exclusion_patterns << Regexp.new(Regexp.escape(HOOKS))
        ::RSpec::Core::Reporter.prepend(Errors)
        records.mask(records.around('RSpec') { super }.to_i)
      end

      def run_specs(*)
        return super unless equal?(RSpecHooks.runner)

        listener = Listener.new(Agentfix.records)
        listener.choose(world)
        configuration.force(fail_fast: false)
        configuration.around { |example| Agentfix.without_exit { example.run } }
        configuration.reporter.register_listener(listener, :example_started, :example_finished)
        super
      end
    end

    module Loading
      # RSpec would run nothing after a file has failed to load.
      def load_spec_files
        super.tap { ::RSpec.world.wants_to_quit = false }
      end
    end

    module Errors
      def notify_non_example_exception(error, context)
        if @configuration.equal?(RSpecHooks.runner.configuration)
          file = context[/while loading (.*_spec\.rb)/, 1]
          file &&= File.expand_path(file)
          Agentfix.records.add(Case.new(file || context.lines.first.strip, [], file.to_s, []), 'broken', Agentfix.describe(error))
        end
        super
      end
    end

    singleton_class.send(:attr_accessor, :runner)
    ::RSpec::Core::Runner.prepend(Runner)
  end
end
