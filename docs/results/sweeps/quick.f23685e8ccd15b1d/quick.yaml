# Written by cnicgan, so that this sweep can be run again from here.
base: {augment.rotation_degrees: 12.0, augment.shift: 0.08, augment.zoom: 0.12, 
    confusion.start: 0.5, consistency.batch_size: 48, dataset: mnist, 
    gan.aux_start: 0.2, gan.aux_threshold: 0.99, gan.aux_weight: 10.0, 
    gan.average: 0.95, gan.batch_size: 32, gan.learning_rate: 0.003, 
    positive_rate: 0.002, pretrain.steps: 600, pretrain.unlabeled_batch: 32, 
    recipe: best, retrain.muon_rate: 0.005, retrain.start: 0.9, 
    retrain.unlabeled_batch: 32, steps: 500, strong.cutout: 0.2, 
    strong.rotation_degrees: 15.0, strong.shift: 0.1, strong.zoom: 0.15}
grid:
- seed: [0, 1, 2]
shows: []
