title: spacy_hdspace on the TREC questions
description: >-
  Trains and scores the classifier on TREC (Li and Roth 2002), with 6 coarse and 50 fine labels.
  The data comes from its publisher, or from the directory that HDSPACE_DATA names.

vars:
  config: configs/parser.cfg

directories: [assets, corpus, training, metrics, packages]

assets:
  - dest: assets/trec/train_5500.label
    url: https://cogcomp.seas.upenn.edu/Data/QA/QC/train_5500.label
    checksum: 073462e3fcefaae31e00edb1f18d2d02
  - dest: assets/trec/TREC_10.label
    url: https://cogcomp.seas.upenn.edu/Data/QA/QC/TREC_10.label
    checksum: 323a3554401d86e650717e2d2f942589

workflows:
  all: [fetch, convert, train, evaluate, package]
  paper: [fetch, table1]
  neural: [fetch, sentence-models]

commands:
  - name: fetch
    help: Download the TREC files if they are missing, and verify their hashes.
    script:
      - python scripts/trec.py fetch

  - name: convert
    help: Write .spacy files with coarse and with fine labels.
    script:
      - python scripts/trec.py convert
    deps: [assets/trec, scripts/trec.py]
    outputs: [corpus/coarse, corpus/fine]

  - name: train
    help: Train a pipeline for each set of labels.
    script:
      - python -m spacy train ${vars.config} --output training/coarse --paths.train corpus/coarse/train.spacy --paths.dev corpus/coarse/dev.spacy
      - python -m spacy train ${vars.config} --output training/fine --paths.train corpus/fine/train.spacy --paths.dev corpus/fine/dev.spacy
    deps: [corpus/coarse, corpus/fine, "${vars.config}"]
    outputs: [training/coarse/model-best, training/fine/model-best]

  - name: evaluate
    help: Score both on the 500 test questions.
    script:
      - python -m spacy evaluate training/coarse/model-best corpus/coarse/test.spacy --output metrics/coarse.json
      - python -m spacy evaluate training/fine/model-best corpus/fine/test.spacy --output metrics/fine.json
      - python scripts/trec.py report
    deps: [training/coarse/model-best, training/fine/model-best]
    no_skip: true

  - name: package
    help: Build an installable wheel of each pipeline.
    script:
      - python -m spacy package training/coarse/model-best packages --name trec_coarse --build wheel --force
      - python -m spacy package training/fine/model-best packages --name trec_fine --build wheel --force
      - python scripts/trec.py report
    deps: [training/coarse/model-best, training/fine/model-best]

  - name: table1
    help: Rerun the paper's Table 1 in its own setting, over 5 seeds.
    script:
      - python -m benchmarks paper

  - name: sentence-models
    help: Train NBoW, Max-TDNN and the DCNN, and compare them with the prototype classifier.
    script:
      - python -m benchmarks neural

  - name: probing
    help: Recover role fillers from bare vectors, and redraw Figure 1.
    script:
      - python -m benchmarks probing

  - name: dialogue
    help: Tag Switchboard dialogue acts with context.
    script:
      - python -m benchmarks dialogue

  - name: similarity
    help: Compare sentences on PAWS, SICK and MRPC.
    script:
      - python -m benchmarks similarity

  - name: word-spaces
    help: Train word spaces and compare them with fastText's skip-gram.
    script:
      - python -m benchmarks wordspace

  - name: langid
    help: Identify 21 languages, and compare the speed with torchhd.
    script:
      - python -m benchmarks langid

  - name: dialogue-model
    help: Train the recurrent convolutional dialogue model on Switchboard.
    script:
      - python -m benchmarks dialogue_model

  - name: question-answering
    help: Answer MetaQA and SimpleQuestions from their triples.
    script:
      - python -m benchmarks question_answering

  - name: language-model
    help: Train the log-bilinear language model and its variants on the Penn Treebank.
    script:
      - python -m benchmarks generation --cells ptb:linear ptb:plain ptb:tanh ptb:relu

  - name: generation
    help: Translate Multi30k and Tatoeba by conditional generation.
    script:
      - python -m benchmarks generation --cells multi30k:hypervector multi30k:sentence_model tatoeba:hypervector

  - name: autoencoder
    help: Train the recursive autoencoder on SST-2.
    script:
      - python -m benchmarks neural --models autoencoder --datasets sst2 --seeds 0 --max-steps 1100

  - name: paraphrase
    help: Train the paraphrase classifier on MRPC, and evaluate it on MRPC and PAWS.
    script:
      - python -m benchmarks paraphrase

  - name: sst-phrases
    help: Train the DCNN on the phrases of SST, with two and with five classes.
    script:
      - python -m benchmarks neural --models dcnn --datasets sst2_phrases sst5_phrases --seeds 0

  - name: sentiment140
    help: Train the sentence models on Sentiment140.
    script:
      - python -m benchmarks neural --models nbow max_tdnn dcnn autoencoder --datasets sentiment140 --seeds 0
